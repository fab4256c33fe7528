package symbols_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/symbols"
)

// Each case's script starts with two builds of a library, ours.so and other.so, and their debug
// files. It leaves jdk/libjvm.so, in a folder that is also the process's root.
const debugFileSetup = `
build() {
	echo "static int $2(void) { return 1; } int shown(void) { return $2(); }" |
		gcc -shared -fPIC -g -x c - -Wl,--build-id="$3" -o "$1.so"
	objcopy --only-keep-debug "$1.so" "$1.debug"
}
by_id() { build ours hidden 0xaabbccdd; build other foreign 0x11223344; strip ours.so -o jdk/libjvm.so; }
by_link() { build ours hidden none; build other foreign none; objcopy --strip-all --add-gnu-debuglink=ours.debug ours.so jdk/libjvm.so; }
put() { install -D "$1" "$2"; }
mkdir jdk
`

func TestDebugFileIsUsedOnlyIfItMatches(t *testing.T) {
	const byID = "usr/lib/debug/.build-id/aa/bbccdd.debug"
	for _, test := range []struct{ name, script, option, refusal string }{
		{"build id", "by_id; put ours.debug " + byID, "", ""},
		{"build id in the option's folder", "by_id; put ours.debug mine/.build-id/aa/bbccdd.debug", "mine", ""},
		{"option names the file", "by_id", "ours.debug", ""},
		{"only local symbols discarded", "by_id; strip -x ours.so -o jdk/libjvm.so", "ours.debug", ""},
		{"link beside the library", "by_link; put ours.debug jdk/ours.debug", "", ""},
		{"link in .debug, behind a stale file", "by_link; put other.debug jdk/ours.debug; put ours.debug jdk/.debug/ours.debug", "", ""},
		{"link in the system's tree", "by_link; put ours.debug usr/lib/debug/jdk/ours.debug", "", ""},
		{"none", "by_id", "", "openjdk-N-dbg"},
		{"another build id", "by_id; put other.debug " + byID, "", "from another build"},
		{"another checksum", "by_link", "other.debug", "from another build"},
		{"no symbols in it", "by_id; strip ours.debug", "ours.debug", "ours.debug: no symbol table"},
		{"not ELF", "by_id; echo text > text", "text", "not an ELF file"},
		{"a pipe", "by_id; mkfifo pipe", "pipe", "not a file"},
		{"mistyped option", "by_id", "nowhere", "nowhere: no such file"},
		{"nothing to check against", "build ours hidden none; strip ours.so -o jdk/libjvm.so", "ours.debug", "no build id or debug link"},
	} {
		t.Run(test.name, func(t *testing.T) {
			root := t.TempDir()
			script := exec.Command("sh", "-ec", debugFileSetup+test.script)
			script.Dir = root
			if out, err := script.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			library := symbols.Library{Path: filepath.Join(root, "jdk/libjvm.so"), Root: root}
			if test.option != "" {
				library.DebugFile = filepath.Join(root, test.option)
			}
			// The read-only segments lie at their file offsets, so the file stands in for memory.
			memory, err := os.Open(library.Path)
			if err != nil {
				t.Fatal(err)
			}
			defer memory.Close()

			table, err := symbols.Open(library, memory)
			if test.refusal != "" {
				if !errors.Is(err, symbols.ErrStripped) || !strings.Contains(err.Error(), test.refusal) {
					t.Fatalf("got %v, want a refusal with %q", err, test.refusal)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			defer table.Close()
			if _, found := table.Lookup("hidden"); !found {
				t.Error("the local symbol is missing")
			}
		})
	}
}
