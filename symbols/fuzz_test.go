package symbols

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The assembler names give a C compiler the kinds of symbol that libjvm has.
const sampleSource = `
#define NAMED(name) __asm__(name) __attribute__((used))
static long heap NAMED("_ZN8Universe14_collectedHeapE");
static long vtable[5] NAMED("_ZTV13InstanceKlass");
static long table[7] NAMED("_ZN21OopOopIterateDispatchI18MarkAndPushClosureE6_tableE");
static char follow[3] NAMED("_ZN13InstanceKlass19oop_follow_contentsEP7oopDesc");
static char parallel[4] NAMED("_ZN13InstanceKlass19oop_follow_contentsEP20ParCompactionManagerP7oopDesc");
static char cold[9] NAMED("_ZN13InstanceKlass19oop_follow_contentsEP7oopDesc.cold");
__attribute__((used)) static void local(void) {}
long gHotSpotVMStructs;
`

// sampleSizes has 0 for a name that must find nothing.
var sampleSizes = map[string]uintptr{
	"Universe::_collectedHeap":                                            8,
	"vtable for InstanceKlass":                                            40,
	"OopOopIterateDispatch<MarkAndPushClosure>::_table":                   56,
	"InstanceKlass::oop_follow_contents(oopDesc*)":                        3,
	"InstanceKlass::oop_follow_contents(ParCompactionManager*, oopDesc*)": 4,
	"gHotSpotVMStructs":                                                   8,
	"InstanceKlass::oop_follow_contents":                                  0,
	"Universe::_collected":                                                0,
	"":                                                                    0,
}

func sampleLibrary(t testing.TB) []byte {
	path := filepath.Join(t.TempDir(), "libjvm.so")
	gcc := exec.Command("gcc", "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro", "-x", "c", "-", "-o", path)
	gcc.Stdin = strings.NewReader(sampleSource)
	if out, err := gcc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	image, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

func TestLookupByDemangledName(t *testing.T) {
	table, err := parse(sampleLibrary(t), 0x1000)
	if err != nil {
		t.Fatal(err)
	}
	for name, size := range sampleSizes {
		if symbol, found := table.Lookup(name); found != (size != 0) || symbol.Size != size {
			t.Errorf("%q: got %v, %v; want size %d", name, symbol, found, size)
		}
	}
}

func TestCutLibraryIsRefused(t *testing.T) {
	image := sampleLibrary(t)
	for size := range image {
		if _, err := parse(image[:size], 0x1000); err == nil {
			t.Fatalf("accepted the first %d bytes of %d", size, len(image))
		}
	}
}

func FuzzLibrary(f *testing.F) {
	loaded := sampleLibrary(f)
	f.Add(loaded)
	f.Fuzz(func(t *testing.T, image []byte) {
		if file, err := elf.NewFile(bytes.NewReader(image)); err == nil {
			_ = Library{}.checkLoaded(file, bytes.NewReader(loaded))
			buildID(file)
			debugLink(file)
		}
		table, err := parse(image, 0x1000)
		if err != nil {
			return
		}
		for name := range sampleSizes {
			if symbol, found := table.Lookup(name); found && symbol.Address == 0 {
				t.Errorf("%q was found at address 0", name)
			}
		}
	})
}
