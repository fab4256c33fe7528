// Package vmvars reads the description of itself that HotSpot keeps for debuggers (VMStructs):
// field offsets, type sizes, constants and flags.
package vmvars

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/symbols"
)

// VM describes one JVM. Lookups go through a Query.
type VM struct {
	symbols   symbols.Resolver
	memory    mem.Reader
	fields    map[string]mem.Address // "Type::_field": its offset, or a static field's address
	sizes     map[string]mem.Address
	constants map[string]uint64
	flags     map[string]mem.Address
}

// No real table comes near these limits.
const maxRows, maxStride = 20_000, 256

// Load reads the tables of a JVM. In memory, an address is an offset.
func Load(resolver symbols.Resolver, memory io.ReaderAt) (*VM, error) {
	vm := &VM{
		symbols: resolver, memory: mem.Reader{ReaderAt: memory},
		fields: map[string]mem.Address{}, sizes: map[string]mem.Address{},
		constants: map[string]uint64{}, flags: map[string]mem.Address{},
	}
	q := vm.Query()
	q.eachRow("Struct", []string{"TypeName", "FieldName", "IsStatic", "Offset", "Address"}, func(row []mem.Address) {
		place := row[3]
		if uint32(row[2]) != 0 {
			place = row[4]
		}
		vm.fields[q.CString(row[0])+"::"+q.CString(row[1])] = place
	})
	q.eachRow("Type", []string{"TypeName", "Size"}, func(row []mem.Address) {
		vm.sizes[q.CString(row[0])] = row[1]
	})
	q.eachRow("IntConstant", []string{"Name", "Value"}, func(row []mem.Address) {
		vm.constants[q.CString(row[0])] = uint64(int32(row[1]))
	})
	q.eachRow("LongConstant", []string{"Name", "Value"}, func(row []mem.Address) {
		vm.constants[q.CString(row[0])] = uint64(row[1])
	})
	q.readFlags()
	if err := q.Err(); err != nil {
		return nil, fmt.Errorf("reading VMStructs: %w", err)
	}
	return vm, nil
}

// eachRow reads the given columns of a table, which ends at a row whose first column is null.
func (q *Query) eachRow(table string, columns []string, visit func(row []mem.Address)) {
	prefix := "gHotSpotVM" + table
	start, stride := q.Word(q.Symbol(prefix+"s")), q.Word(q.Symbol(prefix+"EntryArrayStride"))
	offsets := make([]mem.Address, len(columns))
	for i, column := range columns {
		offsets[i] = q.Word(q.Symbol(prefix + "Entry" + column + "Offset"))
		q.Check(offsets[i] < stride && stride <= maxStride, "the %s table has an impossible layout", table)
	}
	row := make([]mem.Address, len(columns))
	for n := mem.Address(0); q.Err() == nil; n++ {
		// The padding lets a last column of four bytes be read as a word.
		data := append(q.Bytes(start+n*stride, int(stride)), make([]byte, mem.WordSize)...)
		if !q.Check(n < maxRows, "the %s table has no end", table) {
			return
		}
		for i, offset := range offsets {
			row[i] = mem.Address(binary.LittleEndian.Uint64(data[offset:]))
		}
		if row[0] == 0 {
			return
		}
		visit(row)
	}
}

func (q *Query) readFlags() {
	start := q.Word(q.Field("JVMFlag::flags", "Flag::flags"))
	count := q.Word(q.Field("JVMFlag::numFlags", "Flag::numFlags"))
	stride := q.Size("JVMFlag", "Flag")
	name, value := q.Field("JVMFlag::_name", "Flag::_name"), q.Field("JVMFlag::_addr", "Flag::_addr")
	q.Check(count < maxRows, "the flag table has an impossible length")
	for i := mem.Address(0); i < count && q.Err() == nil; i++ {
		if text := q.Word(start + i*stride + name); text != 0 {
			q.vm.flags[q.CString(text)] = q.Word(start + i*stride + value)
		}
	}
}

// With returns the same description with another source of symbols.
func (vm *VM) With(resolver symbols.Resolver) *VM {
	other := *vm
	other.symbols = resolver
	return &other
}
