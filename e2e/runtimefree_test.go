package e2e

import (
	"debug/elf"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

const module = "github.com/heaptap/heaptap/"

// The agent checks itself as it starts, but only the collector that it meets, and only the indirect
// calls that it is told of. This starts from every function that the source meant for a GC thread.
func TestCodeForGCThreadsNeverReachesTheRuntime(t *testing.T) {
	marked := append(nosplitFunctions(t, "asm", "hook", "oop", "agent/internal/census", "agent/internal/probe/alloc", "agent/internal/tracer", "agent/internal/heapspace", "agent/internal/heapwalk",
		"agent/internal/probe/offheap", "agent/internal/probe/stacks", "internal/mem"), module+"asm.stubs", module+"asm.trampoline0")
	for arch := range releaseCompilers {
		t.Run(arch, func(t *testing.T) {
			program, entries := loadProgram(t, arch, releaseAgent(t, arch))
			var roots []uint64
			for _, name := range marked {
				if entry, ok := entries[name]; ok { // the others were inlined
					roots = append(roots, entry)
				}
			}
			reached, err := program.Check(roots...)
			if err != nil {
				t.Fatal(err)
			}
			// These are not roots, so finding them shows that calls are being followed.
			for _, name := range []string{"asm.intercept", "asm.CountMarked", "internal/mem.rawSyscall"} {
				if !slices.Contains(reached, module+name) {
					t.Errorf("%s was not reached", name)
				}
			}
			if _, err := program.Check(entries[module+"hook.NewPlan"]); err == nil || !strings.Contains(err.Error(), "calls runtime.") {
				t.Errorf("ordinary Go code gave %v", err)
			}
		})
	}
}

// nosplitFunctions returns the linker's names for the functions marked //go:nosplit.
func nosplitFunctions(t *testing.T, packages ...string) (names []string) {
	t.Helper()
	for _, pkg := range packages {
		paths, _ := filepath.Glob(filepath.Join(testenv.Path(pkg), "*.go"))
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			for _, declaration := range file.Decls {
				f, ok := declaration.(*ast.FuncDecl)
				if !ok || f.Doc == nil || f.Doc.List[len(f.Doc.List)-1].Text != "//go:nosplit" {
					continue
				}
				name := f.Name.Name
				if f.Recv != nil {
					receiver := types.ExprString(f.Recv.List[0].Type)
					if strings.HasPrefix(receiver, "*") {
						receiver = "(" + receiver + ")"
					}
					name = receiver + "." + name
				}
				names = append(names, module+pkg+"."+name)
			}
		}
	}
	return names
}

// loadProgram returns a library's code, and the address of each function by name.
func loadProgram(t *testing.T, arch, path string) (runtimefree.Program, map[string]uint64) {
	t.Helper()
	library, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	symbols, err := library.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	section := library.Section(".text")
	text, err := section.Data()
	if err != nil {
		t.Fatal(err)
	}
	symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return s.Size == 0 || s.Value-section.Addr >= section.Size })
	entries := map[string]uint64{}
	for _, symbol := range symbols {
		entries[strings.TrimSuffix(symbol.Name, ".abi0")] = symbol.Value
	}
	return runtimefree.Program{Arch: arch, Find: func(address uint64) (runtimefree.Function, bool) {
		for _, s := range symbols {
			if address-s.Value < s.Size {
				return runtimefree.Function{Name: s.Name, Entry: s.Value, Code: text[s.Value-section.Addr:][:s.Size]}, true
			}
		}
		return runtimefree.Function{}, false
	}}, entries
}
