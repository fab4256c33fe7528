package control

import (
	"debug/elf"
	"encoding/binary"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

var rounds = flag.Int("rounds", 5, "times to attach and detach on each collector")

// libjvmImage is libjvm as the process holds it, read without the engine's help.
type libjvmImage struct {
	readOnly string // size and checksum of the parts that never change: code and vtables
	hooks    int    // words that point at the agent's code, in those parts or in dispatch tables
}

func loadedSize(t *testing.T, library string) (size uintptr) {
	file, err := elf.Open(library)
	check(t, err)
	defer file.Close()
	for _, segment := range file.Progs {
		size = max(size, uintptr(segment.Vaddr+segment.Memsz+7)&^7)
	}
	return size
}

func (j target) libjvm() libjvmImage {
	j.t.Helper()
	process, err := procfs.NewProc(j.PID)
	check(j.t, err)
	mappings, err := process.ProcMaps()
	check(j.t, err)
	memory, err := os.Open(j.proc("mem"))
	check(j.t, err)
	defer memory.Close()

	var agentCode procfs.ProcMap
	if i := slices.IndexFunc(mappings, func(m *procfs.ProcMap) bool {
		return strings.HasSuffix(m.Pathname, "libheaptap.so") && m.Perms.Execute
	}); i >= 0 {
		agentCode = *mappings[i]
	}
	var image libjvmImage
	var checksum uint32
	var size uintptr
	// The kernel can join a neighbour to the mapping of libjvm's last variables, so the file gives their end.
	first := mappings[slices.IndexFunc(mappings, func(m *procfs.ProcMap) bool { return filepath.Base(m.Pathname) == "libjvm.so" })]
	end := first.StartAddr + loadedSize(j.t, first.Pathname)
	for _, m := range mappings {
		if m.StartAddr < first.StartAddr || m.StartAddr >= end || !m.Perms.Read {
			continue
		}
		content := make([]byte, min(m.EndAddr, end)-m.StartAddr)
		_, err := memory.ReadAt(content, int64(m.StartAddr))
		check(j.t, err)
		if !m.Perms.Write {
			checksum = crc32.Update(checksum, crc32.IEEETable, content)
			size += m.EndAddr - m.StartAddr
		}
		for word := range slices.Chunk(content, 8) {
			if address := uintptr(binary.NativeEndian.Uint64(word)); agentCode.StartAddr <= address && address < agentCode.EndAddr {
				image.hooks++
			}
		}
	}
	image.readOnly = fmt.Sprintf("%d bytes, checksum %08x", size, checksum)
	return image
}

func TestAttachAndDetachUnderConstantGC(t *testing.T) {
	eachCollector(t, hooked, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		j := start(t, jdk, collector)
		j.Ask("collect")
		original := j.libjvm()
		for round := range *rounds {
			j.heaptap("attach", "engine=hook,file=app.htap")
			if round == 0 || round == *rounds-1 {
				if j.libjvm().hooks == 0 {
					t.Fatalf("round %d: no slot points at the agent", round)
				}
				j.awaitSnapshots(j.status().Snapshots + 1)
			}
			j.heaptap("detach")
			if round%10 == 0 || round == *rounds-1 {
				if got := j.libjvm(); got != original {
					t.Fatalf("round %d: libjvm is %+v, and was %+v", round, got, original)
				}
			}
		}
		j.finishQuietly()

		// A collection that was under way at an attach or a detach must not leave half a count.
		history, err := snapshot.Open(filepath.Join(j.Dir, "app.htap"))
		check(t, err)
		defer history.Close()
		for entry, taken := range history.Snapshots(snapshot.Classes) {
			i := slices.IndexFunc(taken.Classes, func(row snapshot.ClassCount) bool { return row.Class.Name == heldClass })
			if i < 0 || taken.Classes[i].Objects != held {
				t.Fatalf("snapshot %d does not have exactly %d of %s", entry.Index, held, heldClass)
			}
		}
		if len(history.Entries()) < 2 || len(history.Damage()) > 0 {
			t.Errorf("%d snapshots, damage: %v", len(history.Entries()), history.Damage())
		}
	})
}

// Only the first attach checks the object layout, on objects that a collection may be moving.
func TestFirstAttachDuringCollections(t *testing.T) {
	eachCollector(t, hooked, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		for range *rounds / 5 {
			j := start(t, jdk, collector)
			j.Ask("collect")
			j.heaptap("attach", "engine=hook")
			j.finishQuietly()
		}
	})
}
