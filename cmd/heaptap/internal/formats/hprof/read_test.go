package hprof

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/graph"
)

// sample is a dump made by hand: a thread named "main" whose one frame has a list of nodes.
type sample struct {
	idSize     int
	head, heap buffer
	symbols    int
	next       id
}

func (s *sample) id(b buffer, v id) buffer { return append(b, buffer(nil).id(v)[8-s.idSize:]...) }

func record(b buffer, tag byte, body []byte) buffer {
	return append(b.byte(tag).uint32(0).uint32(uint32(len(body))), body...)
}

func (s *sample) symbol(text string) id {
	s.symbols++
	s.head = record(s.head, tagUTF8, append(s.id(nil, id(s.symbols)), text...))
	return id(s.symbols)
}

func (s *sample) allocate(size int) id {
	s.next += id(size)
	return s.next - id(size)
}

// class declares a class with reference fields. Its serial number is its id.
func (s *sample) class(name string, fields ...string) id {
	class, symbol := s.allocate(96), s.symbol(name)
	s.head = record(s.head, tagLoadClass, s.id(s.id(buffer(nil).uint32(uint32(class)), class).uint32(0), symbol))
	s.heap = s.id(s.heap.byte(tagClass), class).zeros(4 + 6*s.idSize + 4 + 2 + 2).uint16(len(fields))
	for _, name := range fields {
		s.heap = s.id(s.heap, s.symbol(name)).byte(byte(objectType))
	}
	return class
}

func (s *sample) instance(class id, size int, fields ...id) id {
	o := s.allocate(size)
	s.heap = s.id(s.id(s.heap.byte(tagInstance), o).uint32(0), class).uint32(uint32(len(fields) * s.idSize))
	for _, target := range fields {
		s.heap = s.id(s.heap, target)
	}
	return o
}

// nodeSizes are those of an object with two references, by the size of an id.
var nodeSizes = map[int]int{4: 16, 8: 24}

func sampleDump(idSize, nodes int) []byte {
	s := &sample{idSize: idSize, next: 0x1000}
	s.head = buffer(magic + "2\x00").uint32(uint32(idSize)).uint64(0)
	thread, node, array := s.class("java/lang/Thread", "name"), s.class("a/Node", "next", "other"), s.class("[La/Node;")
	method, file := s.symbol("run"), s.symbol("Node.java")
	s.head = record(s.head, tagFrame, s.id(s.id(s.id(s.id(nil, 1), method), 0), file).uint32(uint32(node)).uint32(7))
	s.head = record(s.head, tagTrace, s.id(buffer(nil).uint32(2).uint32(1).uint32(1), 1))

	name := s.allocate(24)
	s.heap = append(s.id(s.heap.byte(tagPrimitiveArray), name).uint32(0).uint32(4).byte(byte(charType)), "\x00m\x00a\x00i\x00n"...)
	var segments buffer
	list, random := id(0), rand.New(rand.NewPCG(1, 2))
	for range nodes {
		if list = s.instance(node, nodeSizes[idSize], list, id(random.Uint32()|1)); len(s.heap) > segmentSize {
			segments, s.heap = record(segments, tagHeapSegment, s.heap), nil
		}
	}
	main, all := s.instance(thread, 16, name), s.allocate(32)
	s.heap = s.id(s.id(s.id(s.id(s.id(s.heap.byte(tagObjectArray), all).uint32(0).uint32(3), array), list), 0), list)
	s.heap = s.id(s.heap.byte(tagThreadObject), main).uint32(1).uint32(2)
	s.heap = s.id(s.heap.byte(tagJavaFrame), all).uint32(1).uint32(0)
	return record(record(append(s.head, segments...), tagHeapSegment, s.heap), tagHeapEnd, nil)
}

func load(data []byte, watcher Watcher) (*graph.Graph, error) {
	f, err := NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return f.Load(watcher)
}

func pack(data []byte, memberSize int) []byte {
	var packed bytes.Buffer
	for member := range slices.Chunk(data, memberSize) {
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		if w.OS = unixSystem; packed.Len() == 0 && memberSize < len(data) {
			w.Comment = blockComment + "1048576"
		}
		_, _ = w.Write(member)
		_ = w.Close()
	}
	return packed.Bytes()
}

func checkSample(t *testing.T, data []byte, idSize, nodes int) {
	t.Helper()
	g, err := load(data, Watcher{})
	if err != nil {
		t.Fatal(err)
	}
	want := []graph.Frame{{Class: "a.Node", Method: "run", File: "Node.java", Line: 7}}
	if g.Incomplete != "" || len(g.Threads) != 1 || g.Threads[0].Name != "main" || !slices.Equal(g.Threads[0].Frames, want) {
		t.Fatalf("the header is %+v, and the threads %+v", g.Header, g.Threads)
	}
	local := g.Roots[slices.IndexFunc(g.Roots, func(r graph.Root) bool { return r.Kind == graph.LocalRoot && r.Thread == 1 && r.Frame == 1 })]
	elements, count := g.Record(local.Object).Tail, 0
	for o := elements[0]; o != 0; o = g.Record(o).Slots[0] {
		if r := g.Record(o); g.Classes[r.Class].Name != "a.Node" || r.Size != uint64(nodeSizes[idSize]) || r.Slots[1] != 0 {
			t.Fatalf("node %d is %+v", count, r)
		}
		count++
	}
	if count != nodes || len(elements) != 2 || g.Length(local.Object) != 3 {
		t.Errorf("the list has %d nodes, and the array %v", count, elements)
	}
}

func TestEveryFormOfADump(t *testing.T) {
	const nodes = 450_000 // several parts, and checkpoints inside a member
	large := sampleDump(8, nodes)
	for name, data := range map[string][]byte{"plain": large, "gzip": pack(large, len(large)), "jcmd's gzip": pack(large, 1<<20), "larger members": pack(large, 3<<20)} {
		t.Run(name, func(t *testing.T) { checkSample(t, data, 8, nodes) })
	}
	t.Run("32 bits", func(t *testing.T) { checkSample(t, sampleDump(4, 200), 4, 200) })
}

func TestEveryCutGivesWhatCameBefore(t *testing.T) {
	whole := sampleDump(8, 20)
	for name, data := range map[string][]byte{"plain": whole, "gzip": pack(whole, 200)} {
		objects := 0
		for size := len(magic); size < len(data); size++ {
			g, err := load(data[:size], Watcher{})
			switch {
			case err != nil && objects == 0 && (errors.Is(err, errNoObjects) || name == "gzip" && errors.Is(err, ErrForeign)):
			case err != nil:
				t.Fatalf("%s, cut at %d: %v", name, size, err)
			case g.Len() < objects || !strings.Contains(g.Incomplete, "cut short") && (name == "plain" || len(g.Threads) == 0):
				t.Fatalf("%s, cut at %d: %d objects after %d, and %q", name, size, g.Len(), objects, g.Incomplete)
			default:
				objects = g.Len()
			}
		}
		if want := 3 + 20 + 3; objects != want {
			t.Errorf("%s: the last cut has %d objects, want %d", name, objects, want)
		}
	}
}

func TestASegmentWhoseLengthWasNeverFilledIn(t *testing.T) {
	data := sampleDump(8, 20)
	segment := bytes.Index(data, buffer(nil).byte(tagClass).id(0x1000))
	clear(data[segment-4 : segment])
	if g, err := load(data[:len(data)-recordHeadSize], Watcher{}); err != nil || g.Len() != 26 || g.Incomplete == "" {
		t.Errorf("got %v", err)
	}
}

func TestAWrongChecksumIsRefused(t *testing.T) {
	for _, memberSize := range []int{200, 1 << 20} {
		data := pack(sampleDump(8, 20), memberSize)
		data[len(data)-5] ^= 1
		if _, err := load(data, Watcher{}); !errors.Is(err, errDamaged) {
			t.Errorf("members of %d bytes give %v", memberSize, err)
		}
	}
}

func TestARefusalComesBeforeTheEnd(t *testing.T) {
	refusal, seen := errors.New("no room"), uint64(0)
	const nodes = 600_000
	_, err := load(sampleDump(8, nodes), Watcher{Admit: func(objects, _ uint64) error {
		seen = cmp.Or(seen, objects)
		return refusal
	}})
	if !errors.Is(err, refusal) || seen == 0 || seen > nodes/4 {
		t.Errorf("got %v after %d objects", err, seen)
	}
}

// FuzzLoad requires that whatever loads can be walked and exported.
func FuzzLoad(f *testing.F) {
	for _, seed := range [][]byte{sampleDump(4, 3), sampleDump(8, 3), pack(sampleDump(8, 3), 300)} {
		f.Add(seed)
	}
	var exported bytes.Buffer
	if err := Write(&exported, richGraph(f), func(float64) {}); err != nil {
		f.Fatal(err)
	}
	f.Add(exported.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		g, err := load(data, Watcher{Admit: func(_, memory uint64) error {
			if !bytes.HasPrefix(data, []byte(gzipMagic)) && memory > 1<<20+100*uint64(len(data)) {
				t.Errorf("%d bytes take %d of memory", len(data), memory)
			}
			return nil
		}})
		if err != nil {
			return
		}
		var total uint64
		for o := range g.Objects() {
			total += g.Size(o)
			_ = maps.Collect(g.References(o))
		}
		if total < 1<<20 {
			if err := Write(io.Discard, g, func(float64) {}); err != nil {
				t.Error(err)
			}
		}
	})
}
