package heapstats

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func read(t testing.TB, data []byte) *snapshot.History {
	t.Helper()
	h, err := index("memory", memoryFile{bytes.NewReader(data)}, int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// layout says what each version has, independently of the parser.
type layout struct {
	first                     byte
	loaders, edges, safepoint bool
}

var layouts = []layout{
	{0x31, false, false, false}, {0x3D, true, true, false}, {0x80, true, false, false},
	{0x81, true, true, false}, {0x82, true, false, true}, {0x83, true, true, true},
}

// encode returns a snapshot after n full collections, with n sessions.
func (l layout) encode(order binary.AppendByteOrder, n int64) []byte {
	out := []byte{l.first, order.String()[0]}
	ints := func(present bool, values ...int64) {
		for _, v := range values {
			if present {
				out = order.AppendUint64(out, uint64(v))
			}
		}
	}
	text := func(s string) {
		ints(true, int64(len(s)))
		out = append(out, s...)
	}
	ints(true, 1798873644931+n, 3)
	out = order.AppendUint32(out, 1)
	text("System.gc()")
	ints(true, n, -1, 6, 100, 2000, 9000)
	ints(l.loaders, 2543344, -1)
	ints(l.safepoint, 6)
	class := func(tag int64, name string, loaderID, loaderTag, objects int64, edges ...int64) {
		ints(true, tag)
		text(name)
		ints(l.loaders, loaderID, loaderTag)
		ints(true, objects, 24*objects)
		ints(l.edges, append(edges, -1, -1, -1)...)
	}
	class(11, "La/Session\xED\xA0\x81\xED\xB0\x80;", 77, 13, n, 12, 2, 48, 99, 1, 96, 12, 3, 72)
	class(12, "[B", 0, 0, 5)
	class(13, "La/Loader;", 0, 0, 0)
	return out
}

func TestEveryVersionInBothByteOrders(t *testing.T) {
	var file []byte
	for i, l := range layouts {
		file = slices.Concat(file, l.encode(binary.LittleEndian, int64(2*i+1)), l.encode(binary.BigEndian, int64(2*i+2)))
	}
	h := read(t, file)
	if len(h.Entries()) != 12 || len(h.Damage()) > 0 {
		t.Fatalf("%d snapshots, damage %v", len(h.Entries()), h.Damage())
	}
	for _, e := range h.Entries() {
		l, n := layouts[(e.Index-1)/2], uint64(e.Index)
		session, array := &snapshot.Class{Name: "a.Session\U00010400"}, &snapshot.Class{Name: "byte[]", JDK: true}
		want := &snapshot.Snapshot{
			Collection: snapshot.Collection{
				Time: time.UnixMilli(1798873644931 + int64(n)), Kind: snapshot.Full, Cause: "System.gc()",
				Duration: 6 * time.Millisecond, UsedAfter: 2100, Committed: 9000,
			},
			Classes: []snapshot.ClassCount{{Class: session, Objects: n, Bytes: 24 * n}, {Class: array, Objects: 5, Bytes: 120}},
		}
		if l.loaders {
			session.Loader, session.LoaderID, want.Process.Metaspace = "a.Loader", 77, 2543344
		}
		if l.edges {
			want.Refs, want.References = snapshot.RefsExact, []snapshot.Reference{
				{From: session, Field: unknownField, To: array, Count: 5, Bytes: 120},
				{From: session, Field: unknownField, To: &snapshot.Class{Name: unlistedName, JDK: true}, Count: 1, Bytes: 96},
			}
		}
		got, err := e.Load(snapshot.AllParts)
		if err != nil {
			t.Fatal(err)
		}
		snapshottest.Equal(t, got, want)
	}
}

func sessions(h *snapshot.History) (counts []uint64) {
	for _, s := range h.Snapshots(snapshot.Classes) {
		counts = append(counts, s.Classes[0].Objects)
	}
	return counts
}

// The agent fills in a header last, so a kill leaves zeros and part of a body, and a restart appends to that.
func TestKilledAtEveryOffset(t *testing.T) {
	const headerSize = 113
	l := layouts[5]
	first, second, restarted := l.encode(binary.LittleEndian, 5), l.encode(binary.LittleEndian, 6), l.encode(binary.LittleEndian, 1)
	for cut := 1; cut < len(second); cut++ {
		if h := read(t, slices.Concat(first, second[:cut])); !slices.Equal(sessions(h), []uint64{5}) || len(h.Damage()) != 1 {
			t.Fatalf("cut at %d: %v, damage %v", cut, sessions(h), h.Damage())
		}
		killed := slices.Clone(second[:cut])
		clear(killed[:min(cut, headerSize)])
		h := read(t, slices.Concat(first, killed, restarted))
		want := []snapshot.Damage{{File: "memory", Offset: int64(len(first)), Length: int64(cut), Reason: "no whole HeapStats snapshot"}}
		if !slices.Equal(sessions(h), []uint64{5, 1}) || !slices.Equal(h.Damage(), want) {
			t.Fatalf("killed at %d: %v, damage %v", cut, sessions(h), h.Damage())
		}
		if e := h.Entries(); e[0].Header == e[1].Header {
			t.Fatal("the restart was not noticed")
		}
	}
}

func TestOtherFilesAreForeign(t *testing.T) {
	whole := layouts[5].encode(binary.BigEndian, 1)
	for content, want := range map[string]bool{
		string(whole): true, string(whole[:20]): true, strings.Repeat("\x00", 113) + string(whole): true,
		"1L of milk": false, "=B2+B3 is what the cell should have been": false, strings.Repeat("\x00", 4096): false, "1": false,
		strings.Repeat("\x00", 100) + "text": false,
	} {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if h, err := Open(path); (err == nil) != want {
			t.Errorf("%.20q: %v", content, err)
		} else if err == nil {
			h.Close()
		}
	}
}

// The counts are those that the sampled program is known to keep.
func TestFilesOfTheRealAgent(t *testing.T) {
	for name, snapshots := range map[string]int{"serial-reftree": 3, "parallel-noreftree": 3, "serial-triggers": 5} {
		path := "../../../../../../shared/heapstats/samples/" + name + ".dat"
		if _, err := os.Stat(path); err != nil {
			t.Skip("HeapStats' sample files are not beside this checkout")
		}
		h, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer h.Close()
		var got []string
		for _, s := range h.Snapshots(snapshot.AllParts) {
			at := slices.IndexFunc(s.Classes, func(r snapshot.ClassCount) bool { return r.Class.Name == "Leak$Session" })
			got = append(got, fmt.Sprint(s.Kind, s.Classes[at].Objects, s.Classes[at].Bytes, s.Classes[at].Class.JDK))
		}
		want := []string{"full 10000 240000 false", "full 20000 480000 false", "full 30000 720000 false", "walk 30000 720000 false", "walk 30000 720000 false"}
		if !slices.Equal(got, want[:snapshots]) || len(h.Damage()) > 0 {
			t.Errorf("%s: %q, damage %v", name, got, h.Damage())
		}
	}
}

func TestWriterListsEveryTagAndKeepsIt(t *testing.T) {
	var file bytes.Buffer
	sample, w := snapshottest.NewSample(), NewWriter(&file)
	for e, s := range snapshottest.Open(t, snapshottest.File(t, sample.Snapshots...)).Snapshots(snapshot.AllParts) {
		sample.Snapshots[e.Index-1].Classes = slices.Clone(s.Classes) // in the file's order
		if err := w.Write(&sample.Header, s, 0); err != nil {
			t.Fatal(err)
		}
	}
	p, names := parser{file: bytes.NewReader(file.Bytes())}, map[int64]string{}
	for range sample.Snapshots {
		h, listed := p.header(), map[int64]bool{0: true}
		var named []int64
		p.classes(&h, func(c *class) {
			if old, known := names[c.tag]; known && old != string(c.name) || listed[c.tag] {
				t.Errorf("tag %d is both %s and %s", c.tag, old, c.name)
			}
			names[c.tag], listed[c.tag], named = string(c.name), true, append(named, c.loaderTag)
		}, func(e edge) { named = append(named, e.tag) })
		if p.err != nil || h.cause == "" || slices.ContainsFunc(named, func(tag int64) bool { return !listed[tag] }) {
			t.Errorf("error %v, cause %q, tags %v of %v", p.err, h.cause, named, listed)
		}
	}
	if !bytes.Contains(file.Bytes(), []byte("Ldeseret/\xED\xA0\x81\xED\xB0\x80;")) {
		t.Error("names are not descriptors in modified UTF-8")
	}
	for e, got := range read(t, file.Bytes()).Snapshots(snapshot.Classes) {
		want := sample.Snapshots[e.Index-1]
		if got.Kind != want.Kind || !slices.EqualFunc(got.Classes, want.Classes, func(a, b snapshot.ClassCount) bool {
			return a.Class.Name == b.Class.Name && a.Class.Loader == b.Class.Loader && a.Objects == b.Objects && a.Bytes == b.Bytes
		}) {
			t.Errorf("snapshot %d came back as %+v", e.Index, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, l := range layouts {
		f.Add(append(l.encode(binary.LittleEndian, 1), l.encode(binary.BigEndian, 2)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, e := range read(t, data).Entries() {
			if s, err := e.Load(snapshot.AllParts); err != nil || len(s.Classes) != e.ClassCount {
				t.Fatalf("snapshot %d was indexed, but: %v", e.Index, err)
			}
		}
	})
}
