// Package runtimefree proves, by disassembly, that Go code can run on a thread that the Go runtime
// does not know: nothing that it calls grows the stack, allocates, panics or has a write barrier.
package runtimefree

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/internal/mem"
)

// Function is the machine code of one function.
type Function struct {
	Name  string
	Entry uint64
	Code  []byte
}

// Program is code to check.
type Program struct {
	Arch string // as in GOARCH
	// Find returns the function that holds an address.
	Find func(address uint64) (Function, bool)
}

// Self returns the running program.
func Self() Program {
	return Program{Arch: runtime.GOARCH, Find: func(address uint64) (Function, bool) {
		f := runtime.FuncForPC(uintptr(address))
		if f == nil {
			return Function{}, false
		}
		// The runtime tells where a function starts, but not where it ends.
		const alignment = 16
		entry := f.Entry()
		end := entry + alignment
		for next := runtime.FuncForPC(end); next != nil && next.Entry() == entry; next = runtime.FuncForPC(end) {
			end += alignment
		}
		return Function{runtime.FuncForPC(entry).Name(), uint64(entry), []byte(mem.Address(entry).Text(int(end - entry)))}, true
	}}
}

// harmless are the parts of the runtime that only move bytes, and need no goroutine.
var harmless = map[string]bool{
	"runtime.memmove": true, "runtime.memclrNoHeapPointers": true,
	"runtime.duffzero": true, "runtime.duffcopy": true, "runtime.load_g": true,
}

const maxOffences = 8

// Check follows every direct call and jump from the roots, and returns the names of the functions
// that it reached. The targets of indirect calls must be among the roots.
func (p Program) Check(roots ...uint64) (reached []string, err error) {
	branches, ok := decoders[p.Arch]
	if !ok {
		return nil, fmt.Errorf("cannot disassemble %s", p.Arch)
	}
	type call struct {
		from   string
		target uint64
	}
	var work []call
	var offences []string
	for _, root := range roots {
		work = append(work, call{"a hook", root})
	}
	for seen := map[uint64]bool{}; len(work) > 0; work = work[1:] {
		c := work[0]
		if seen[c.target] {
			continue
		}
		seen[c.target] = true
		f, ok := p.Find(c.target)
		name := strings.TrimSuffix(f.Name, ".abi0")
		switch {
		case !ok:
			return nil, fmt.Errorf("%s calls %#x, which is not Go code", c.from, c.target)
		case harmless[name]:
			continue
		case strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "internal/runtime/") || !strings.Contains(name, "."):
			if offence := path.Base(c.from) + " calls " + name; !slices.Contains(offences, offence) {
				offences = append(offences, offence)
			}
			delete(seen, c.target) // so that its other callers are named too
			continue
		}
		targets, err := branches(f)
		if err != nil {
			return nil, fmt.Errorf("disassembling %s: %w", name, err)
		}
		reached = append(reached, name)
		for _, target := range targets {
			if target-f.Entry >= uint64(len(f.Code)) {
				work = append(work, call{name, target})
			}
		}
	}
	if len(offences) > 0 {
		return nil, errors.New(strings.Join(offences[:min(len(offences), maxOffences)], ", "))
	}
	return reached, nil
}
