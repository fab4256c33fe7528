package snapshot_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

// encodeCounting returns a file of the numbered snapshots, and where each ends.
func encodeCounting(t *testing.T, pid int, ns ...uint64) (data []byte, ends []int) {
	t.Helper()
	var file bytes.Buffer
	encoder, classes := snapshot.NewEncoder(&file, snapshottest.Header(pid)), someClasses(20)
	for _, n := range ns {
		must(t, encoder.WriteSnapshot(counting(n, classes...)))
		ends = append(ends, file.Len())
	}
	return file.Bytes(), ends
}

func TestCutAtEveryOffsetThenRestarted(t *testing.T) {
	data, ends := encodeCounting(t, 1, 1, 2, 3)
	restarted, _ := encodeCounting(t, 2, 8, 9)
	headerEnd := 1 + bytes.Index(data[1:], data[:4])
	for cut := range len(data) + 1 {
		whole, atEnd := slices.BinarySearch(ends, cut)
		if atEnd {
			whole++
		}
		want := []uint64{1, 2, 3}[:whole]
		for _, tail := range [][]byte{nil, restarted} {
			if tail != nil {
				want = append(want, 8, 9)
			}
			h, err := snapshot.Read("cut", slices.Concat(data[:cut], tail))
			must(t, err)
			if got := numbers(t, h); !slices.Equal(got, want) {
				t.Fatalf("cut at %d: snapshots %v, want %v", cut, got, want)
			}
			if clean := atEnd || cut == 0 || cut == headerEnd; clean != (len(h.Damage()) == 0) {
				t.Fatalf("cut at %d: damage is %v", cut, h.Damage())
			}
			if tail != nil && h.Entries()[whole].Header.PID != 2 {
				t.Fatalf("cut at %d: the restarted process has the wrong header", cut)
			}
		}
	}
}

func TestAChangedByteCostsOneRecordAndIsReported(t *testing.T) {
	data, ends := encodeCounting(t, 1, 1, 2, 3)
	for at := range data {
		changed := slices.Clone(data)
		changed[at] ^= 0x10
		h, err := snapshot.Read("changed", changed)
		must(t, err)
		h.Verify()
		if d := h.Damage(); len(d) != 1 || int64(at) < d[0].Offset || int64(at) >= d[0].Offset+d[0].Length {
			t.Fatalf("byte %d: damage is %v", at, d)
		}
		read := 0
		for _, s := range h.Snapshots(snapshot.Classes) {
			read++
			for _, row := range s.Classes {
				if row.Objects != s.UsedAfter || row.Class.Name == snapshot.LostName && at >= ends[0] {
					t.Fatalf("byte %d: snapshot %d has %d of %s", at, s.UsedAfter, row.Objects, row.Class.Name)
				}
			}
		}
		if read < 2 {
			t.Fatalf("byte %d: only %d snapshots are left", at, read)
		}
	}
}

func TestNamesAfterALostDefinitionKeepTheirPlace(t *testing.T) {
	var file bytes.Buffer
	encoder, classes := snapshot.NewEncoder(&file, snapshot.Header{}), []*snapshot.Class{{Name: "A"}, {Name: "B"}, {Name: "C"}}
	var ends []int
	for n := range classes {
		must(t, encoder.WriteSnapshot(counting(1, classes[:n+1]...)))
		ends = append(ends, file.Len())
	}
	h, err := snapshot.Read("gap", slices.Delete(file.Bytes(), ends[0], ends[1]))
	must(t, err)
	s, err := h.Entries()[1].Load(snapshot.Classes)
	must(t, err)
	for i, want := range []string{"A", snapshot.LostName, "C"} {
		if got := s.Classes[i].Class.Name; got != want {
			t.Errorf("row %d is %s, want %s", i, got, want)
		}
	}
}

func TestForeignFilesAreRefusedAndKept(t *testing.T) {
	dir := t.TempDir()
	text, pipe := filepath.Join(dir, "notes"), filepath.Join(dir, "pipe")
	must(t, os.WriteFile(text, []byte("my notes"), 0o600))
	must(t, syscall.Mkfifo(pipe, 0o600))
	for _, path := range []string{text, pipe} {
		if _, err := snapshot.Open(path); !errors.Is(err, snapshot.ErrForeign) {
			t.Errorf("reading %s: %v", path, err)
		}
		if err := snapshot.NewWriter(path, snapshot.Header{}, 0).WriteSnapshot(counting(1)); err == nil || errors.Is(err, snapshot.ErrForeign) != (path == text) {
			t.Errorf("writing %s: %v", path, err)
		}
	}
	if data, _ := os.ReadFile(text); string(data) != "my notes" {
		t.Errorf("the file now has %q", data)
	}
}

func TestArchive(t *testing.T) {
	dir := t.TempDir()
	w, classes := snapshot.NewWriter(filepath.Join(dir, "a.htap"), snapshot.Header{}, 32<<10), someClasses(20)
	defer w.Close()
	for n := range uint64(100) {
		must(t, w.WriteSnapshot(counting(n+1, classes...)))
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	member, err := archive.Create(snapshot.ArchiveMember)
	must(t, err)
	must(t, w.CopyRecent(member))
	member, err = archive.Create("threads.txt")
	must(t, err)
	_, err = io.WriteString(member, "main")
	must(t, errors.Join(err, archive.Close()))

	path := filepath.Join(dir, "oom.zip")
	must(t, os.WriteFile(path, file.Bytes(), 0o600))
	h := snapshottest.Open(t, path)
	if got := numbers(t, h); len(got) < 6 || len(got) == 100 || got[0] != 1 || got[len(got)-1] != 100 || len(h.Damage()) > 0 {
		t.Errorf("the archive has snapshots %v and damage %v", got, h.Damage())
	}
	if want := []snapshot.Text{{Name: "threads.txt", Content: "main"}}; !slices.Equal(h.Texts(), want) {
		t.Errorf("texts are %v", h.Texts())
	}
	must(t, os.Truncate(path, int64(file.Len()/2)))
	if _, err := snapshot.Open(path); !errors.Is(err, snapshot.ErrDamaged) || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("a cut archive gives %v", err)
	}
}

func TestArchivedGraph(t *testing.T) {
	pack := func(name string, method uint16) (*bytes.Reader, int64) {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		must(t, err)
		_, err = io.WriteString(member, "a graph")
		must(t, err, archive.Close())
		return bytes.NewReader(file.Bytes()), int64(file.Len())
	}
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		graph, err := snapshot.ArchivedGraph(pack(snapshot.ArchiveGraphMember, method))
		must(t, err)
		if content, err := io.ReadAll(graph); string(content) != "a graph" {
			t.Errorf("method %d: %q, %v", method, content, err)
		}
	}
	if _, err := snapshot.ArchivedGraph(pack("threads.txt", zip.Store)); !errors.Is(err, snapshot.ErrNoGraph) {
		t.Errorf("without a graph: %v", err)
	}
}
