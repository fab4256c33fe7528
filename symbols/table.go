// Package symbols finds libjvm's functions, variables and vtables by their demangled names.
//
// libjvm has some 60,000 symbols and a hook plan needs a few dozen, so a Table indexes each symbol
// by the first identifier of its mangled name, and demangles only the candidates for a query.
package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
	"golang.org/x/sys/unix"
)

// Symbol is a place in the process that loaded the library.
type Symbol struct {
	Address uintptr
	Size    uintptr
}

// Resolver finds a symbol by its name as `nm -C` prints it, such as "Universe::_collectedHeap" or
// "vtable for InstanceKlass". A function's parameters may be left out where it has no overloads,
// and a function template's return type is always left out.
type Resolver interface {
	Lookup(name string) (Symbol, bool)
}

// ErrStripped means that a library has no symbol table.
var ErrStripped = errors.New("no symbol table")

// Table is the symbol table of a loaded library. It maps the file, so close it after use.
type Table struct {
	base    uintptr
	mapping []byte
	entries []byte   // elf.Sym64 records
	names   []byte   // their string table
	keys    []uint32 // for each entry, a hash of its first identifier
}

// Open reads the symbols of a library, once memory has shown that it is the file that was loaded.
// A stripped library's symbols come from its debug file.
func Open(library Library, memory io.ReaderAt) (*Table, error) {
	file, err := elf.Open(library.Path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", library.Path, err)
	}
	defer func() { _ = file.Close() }()
	if err := library.checkLoaded(file, memory); err != nil {
		return nil, err
	}
	table, err := read(library.Path, library.Base)
	if errors.Is(err, ErrStripped) {
		return library.readDebugFile(file)
	}
	return table, err
}

// read maps the symbol table of the ELF file at path. debug/elf would copy all its names.
func read(path string, base uintptr) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", path, err)
	}
	table, err := parse(mapping, base)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), unix.Munmap(mapping))
	}
	table.mapping = mapping
	return table, nil
}

func parse(image []byte, base uintptr) (*Table, error) {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, err
	}
	entries := file.SectionByType(elf.SHT_SYMTAB)
	if entries == nil {
		return nil, ErrStripped
	}
	if file.Class != elf.ELFCLASS64 || int(entries.Link) >= len(file.Sections) {
		return nil, errors.New("not a 64-bit symbol table")
	}
	table := &Table{base: base, entries: content(image, entries), names: content(image, file.Sections[entries.Link])}
	if len(table.entries) == 0 || len(table.names) == 0 {
		return nil, errors.New("its symbol table is cut short")
	}
	if !table.hasLocalSymbols() {
		return nil, ErrStripped
	}
	table.keys = make([]uint32, len(table.entries)/elf.Sym64Size)
	for i := range table.keys {
		table.keys[i] = key(firstIdentifier(table.nameOnward(i)))
	}
	return table, nil
}

func content(image []byte, section *elf.Section) []byte {
	if size := uint64(len(image)); section.Offset > size || section.FileSize > size-section.Offset {
		return nil
	}
	return image[section.Offset:][:section.FileSize]
}

// Close unmaps the file. Lookup finds nothing afterwards.
func (t *Table) Close() error {
	mapping := t.mapping
	*t = Table{}
	if mapping == nil {
		return nil
	}
	return unix.Munmap(mapping)
}

var identifier = regexp.MustCompile(`\w+`)

// Lookup implements Resolver. A name that fits two different addresses finds neither.
func (t *Table) Lookup(name string) (Symbol, bool) {
	// The mangled form spells out these words; it abbreviates the types that follow them.
	scope, _, _ := strings.Cut(strings.TrimPrefix(name, "vtable for "), "(")
	scope, _, _ = strings.Cut(scope, ",")
	words := identifier.FindAll([]byte(scope), -1)
	if len(words) == 0 {
		return Symbol{}, false
	}
	var found Symbol
	wanted := key(words[0])
	for i, k := range t.keys {
		if k != wanted || !t.isNamed(i, name, words) {
			continue
		}
		entry := t.entries[i*elf.Sym64Size:]
		if elf.SectionIndex(binary.LittleEndian.Uint16(entry[6:])) == elf.SHN_UNDEF {
			continue
		}
		address := t.base + uintptr(binary.LittleEndian.Uint64(entry[8:]))
		if found.Address != 0 && found.Address != address {
			return Symbol{}, false
		}
		found = Symbol{address, uintptr(binary.LittleEndian.Uint64(entry[16:]))}
	}
	return found, found.Address != 0
}

func (t *Table) isNamed(i int, name string, words [][]byte) bool {
	mangled, _, _ := bytes.Cut(t.nameOnward(i), []byte{0})
	for _, word := range words {
		if !bytes.Contains(mangled, word) {
			return false
		}
	}
	// A suffix such as ".cold" or ".part.0" marks a fragment, which cannot be called.
	if bytes.ContainsRune(mangled, '.') {
		return false
	}
	if strings.Contains(name, "(") {
		return demangle.Filter(string(mangled)) == name
	}
	return demangle.Filter(string(mangled), demangle.NoParams) == name
}

// nameOnward returns the string table from entry i's name to its end.
func (t *Table) nameOnward(i int) []byte {
	offset := int(binary.LittleEndian.Uint32(t.entries[i*elf.Sym64Size:]))
	return t.names[min(offset, len(t.names)):]
}

// firstIdentifier returns "Universe" for "_ZN8Universe4heapEv", and a C symbol whole.
func firstIdentifier(name []byte) []byte {
	if !bytes.HasPrefix(name, []byte("_Z")) {
		name, _, _ = bytes.Cut(name, []byte{0})
		return name
	}
	i, length := 2, 0
	for i < len(name) && 'A' <= name[i] && name[i] <= 'Z' {
		i++
	}
	for ; i < len(name) && '0' <= name[i] && name[i] <= '9' && length < len(name); i++ {
		length = 10*length + int(name[i]-'0')
	}
	return name[i:min(i+length, len(name))]
}

var seed = maphash.MakeSeed()

func key(word []byte) uint32 { return uint32(maphash.Bytes(seed, word)) }
