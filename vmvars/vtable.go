package vmvars

import "github.com/heaptap/heaptap/internal/mem"

// vtableHeader is the offset-to-top and type-info words, which come before a vtable's functions.
const vtableHeader = 2 * mem.WordSize

// HasVtable reports whether libjvm has a C++ class with virtual functions.
func (q *Query) HasVtable(class string) bool { return q.HasSymbol("vtable for " + class) }

// Vtable returns the address that a class's objects point to. It takes all the class's known names.
func (q *Query) Vtable(classes ...string) mem.Address {
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = "vtable for " + class
	}
	return q.Symbol(names...) + vtableHeader
}

// VirtualFunctions returns the functions at a class's Vtable.
func (q *Query) VirtualFunctions(class string) []mem.Address {
	const maxFunctions = 1024
	count := (mem.Address(q.Extent("vtable for "+class).Size) - vtableHeader) / mem.WordSize
	if !q.Check(count <= maxFunctions, "the vtable for %s has an impossible size", class) {
		return nil
	}
	return q.Words(q.Vtable(class), int(count))
}
