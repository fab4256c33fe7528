package vmvars

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/symbols"
)

// ErrMissing is part of the error for lookups that found nothing.
var ErrMissing = errors.New("libjvm lacks")

// Query is a run of lookups and reads. One that fails yields zero and is remembered, so no result
// counts until Err returns nil; Err then names everything that was missing at once.
//
// HotSpot renames things, even in update releases, so a lookup takes all the known names.
type Query struct {
	vm      *VM
	missing []string
	failure error
}

// Query starts a run of lookups.
func (vm *VM) Query() *Query { return &Query{vm: vm} }

// Err reports what was missing, or else the first read or check that failed.
func (q *Query) Err() error {
	if len(q.missing) > 0 {
		return fmt.Errorf("%w %s", ErrMissing, strings.Join(q.missing, ", "))
	}
	return q.failure
}

// Check records a failure unless ok, and reports whether all is well so far.
func (q *Query) Check(ok bool, format string, args ...any) bool {
	if !ok {
		q.fail(fmt.Errorf(format, args...))
	}
	return q.failure == nil && len(q.missing) == 0
}

func (q *Query) fail(err error) {
	if q.failure == nil {
		q.failure = err
	}
}

func first[T any](q *Query, kind string, names []string, lookup func(string) (T, bool)) T {
	for _, name := range names {
		if value, ok := lookup(name); ok {
			return value
		}
	}
	if what := kind + " " + names[0]; !slices.Contains(q.missing, what) {
		q.missing = append(q.missing, what)
	}
	var none T
	return none
}

func in[T any](table map[string]T) func(string) (T, bool) {
	return func(name string) (T, bool) {
		value, ok := table[name]
		return value, ok
	}
}

// Field returns the offset of a field, such as "Klass::_name", or a static field's address.
func (q *Query) Field(names ...string) mem.Address { return first(q, "field", names, in(q.vm.fields)) }

// Size returns the size of a type.
func (q *Query) Size(names ...string) mem.Address { return first(q, "type", names, in(q.vm.sizes)) }

// Constant returns a constant, such as "markWord::marked_value".
func (q *Query) Constant(names ...string) uint64 {
	return first(q, "constant", names, in(q.vm.constants))
}

// Flag returns the address of a flag's value.
func (q *Query) Flag(names ...string) mem.Address { return first(q, "flag", names, in(q.vm.flags)) }

// Extent returns the address and size of a symbol.
func (q *Query) Extent(names ...string) symbols.Symbol {
	return first(q, "symbol", names, q.vm.symbols.Lookup)
}

// Symbol returns the address of a symbol.
func (q *Query) Symbol(names ...string) mem.Address { return mem.Address(q.Extent(names...).Address) }

// Has reports whether VMStructs has a field, constant or flag of this name.
func (q *Query) Has(name string) bool {
	_, field := q.vm.fields[name]
	_, constant := q.vm.constants[name]
	_, flag := q.vm.flags[name]
	return field || constant || flag
}

// HasSymbol reports whether libjvm has the symbol.
func (q *Query) HasSymbol(name string) bool {
	_, ok := q.vm.symbols.Lookup(name)
	return ok
}

// Enabled reports whether a boolean flag exists and is on.
func (q *Query) Enabled(flag string) bool { return q.Has(flag) && q.Uint(q.Flag(flag), 1) != 0 }

// Memory returns the JVM's memory, for reads that may fail without failing the query.
func (q *Query) Memory() mem.Reader { return q.vm.memory }

func read[T any](q *Query, from func() (T, error)) (value T) {
	// After a failure an address may be made from zeros, so it is not followed.
	if q.failure != nil || len(q.missing) > 0 {
		return value
	}
	value, err := from()
	if err != nil {
		q.fail(err)
	}
	return value
}

// Uint reads an unsigned integer of up to eight bytes.
func (q *Query) Uint(a mem.Address, size int) uint64 {
	return read(q, func() (uint64, error) { return q.vm.memory.Uint(a, size) })
}

// Word reads a pointer or a size_t.
func (q *Query) Word(a mem.Address) mem.Address { return mem.Address(q.Uint(a, mem.WordSize)) }

// Int reads a C int that is not negative, such as an offset or a shift.
func (q *Query) Int(a mem.Address) mem.Address { return mem.Address(q.Uint(a, 4)) }

// Words reads n pointers.
func (q *Query) Words(a mem.Address, n int) []mem.Address {
	return read(q, func() ([]mem.Address, error) { return q.vm.memory.Words(a, n) })
}

// Bytes reads n bytes.
func (q *Query) Bytes(a mem.Address, n int) []byte {
	return read(q, func() ([]byte, error) { return q.vm.memory.Bytes(a, n) })
}

// CString reads a C string.
func (q *Query) CString(a mem.Address) string {
	return read(q, func() (string, error) { return q.vm.memory.CString(a) })
}
