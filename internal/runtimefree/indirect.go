package runtimefree

import "reflect"

var indirect []any

// Indirect initializes a package variable through which runtime-free code calls a function:
//
//	var searchIndirect = runtimefree.Indirect(search)
//
// Go limits a chain of direct nosplit calls to 800 bytes of stack, and a call through a pointer
// starts a new chain. Disassembly cannot follow such a call, so CheckFunctions starts there too.
func Indirect[F any](function F) F {
	indirect = append(indirect, function)
	return function
}

// CheckFunctions checks these functions of the running program, of which any can be nil, and all
// those that were given to Indirect. A uintptr is the entry of one in assembly.
func CheckFunctions(functions ...any) error {
	var roots []uint64
	for _, function := range append(functions, indirect...) {
		switch value := reflect.ValueOf(function); {
		case value.CanUint():
			roots = append(roots, value.Uint())
		case !value.IsNil():
			roots = append(roots, uint64(value.Pointer()))
		}
	}
	_, err := Self().Check(roots...)
	return err
}
