package graph

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/zstd"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// heaptap matrix compares the counts on every pair. These are the pairs whose roots or references differ in kind.
var pairs = []struct {
	jdk       int
	collector jvmrun.Collector
	options   []string
}{
	{8, jvmrun.Parallel, nil},
	{8, jvmrun.CMS, nil},
	{9, jvmrun.G1, nil},
	{11, jvmrun.Serial, []string{"-XX:-UseCompressedOops"}},
	{17, jvmrun.G1, []string{"-XX:ObjectAlignmentInBytes=16"}},
	{17, jvmrun.ZGCSingle, nil},
	{21, jvmrun.Shenandoah, nil},
	{21, jvmrun.ZGCSingle, nil},
	{25, jvmrun.G1, []string{"-XX:+UseCompactObjectHeaders"}},
	{25, jvmrun.ZGC, nil},
}

func TestGraphIsTheKnownOneAndEqualsADump(t *testing.T) {
	t.Parallel()
	for _, p := range pairs {
		jvmtest.EachCollector(t, []int{p.jdk}, []jvmrun.Collector{p.collector}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
			compiler := []string{"-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Known::parkIfWarm"}
			s := start(t, java(t, jdk, collector, slices.Concat(p.options, compiler)...), "compiled", "garbage")
			virtual := 0
			if jdk.Major >= 21 { // a collection gives the first ones' stacks a bitmap
				s.Ask("virtual 30")
				s.Ask("gc")
				s.Ask("virtual 20")
				virtual = 50
			}
			var graphs []*graph.Graph
			for _, flags := range ways {
				g, _ := s.capture(flags...)
				if want := flags == nil && !strings.HasPrefix(string(collector), "ZGC"); g.Forked != want {
					t.Errorf("with %v, forked is %v", flags, g.Forked)
				}
				checkKnown(t, g, virtual)
				checkFrames(t, g)
				graphs = append(graphs, g)
			}
			s.Jcmd("GC.heap_dump -all " + s.path("known.hprof"))
			jvmtest.Heaptap(t, "graph", s.path("known.hprof"), "-o", s.path("dump.hgraph"))
			dump := open(t, s.path("dump.hgraph"))
			for _, g := range graphs {
				compareEdges(t, dump, g)
				compareRoots(t, dump, g)
			}
			s.Finish()
		})
	}
}

func checkKnown(t *testing.T, g *graph.Graph, virtual int) {
	t.Helper()
	for class, want := range map[string]int{
		"Known$Node": 5000, "Known$Garbage": 0, "Known$Plugin": 3, "Known$Loader": 3,
		"Known$OnlyInClassValue": 1, "Known$OnlyLocal": 1, "Known$OnlyLocked": 1, "Known$OnlyVirtual": virtual,
	} {
		if got := len(instances(g, class)); got != want {
			t.Errorf("%d of %s, want %d", got, class, want)
		}
	}
	var roots []graph.Object
	for _, root := range g.Roots {
		roots = append(roots, root.Object)
	}
	if reached := len(reachable(g, roots...)); reached != g.Len() {
		t.Errorf("the roots lead to %d of %d objects", reached, g.Len())
	}
	for _, o := range instances(g, "Known$OnlyVirtual") {
		if !slices.ContainsFunc(instances(g, "jdk.internal.vm.StackChunk"), func(chunk graph.Object) bool { return slices.Contains(g.Record(chunk).Tail, o) }) {
			t.Errorf("no stack chunk holds a virtual thread's local")
		}
	}
	var strengths []graph.Strength
	for _, reference := range g.Record(field(g, static(t, g, "references"), "java.util.ArrayList.elementData")).Tail {
		if field(g, reference, "java.lang.ref.Reference.referent") != 0 {
			strengths = append(strengths, g.Classes[g.ClassOf(reference)].Strength)
		}
	}
	if want := []graph.Strength{graph.Soft, graph.Weak, graph.Phantom}; !slices.Equal(strengths, want) {
		t.Errorf("the references that have referents are %v, want %v", strengths, want)
	}
	for _, plugin := range instances(g, "Known$Plugin") {
		class := g.Classes[g.ClassOf(plugin)]
		table := field(g, class.Mirror.Object, "Known$Plugin.TABLE")
		if className(g, class.Loader.Object) != "Known$Loader" || g.Length(table) != 77 ||
			field(g, class.Mirror.Object, "java.lang.Class.classLoader") != class.Loader.Object ||
			!slices.Contains(g.Record(class.Loader.Object).Tail, class.Mirror.Object) {
			t.Errorf("a plugin's class, its static field and its loader are not linked")
		}
	}
}

// localRoots spells each root of a frame as "thread: class.method:line holds class".
func localRoots(g *graph.Graph) (lines []string) {
	for _, root := range g.Roots {
		if root.Kind == graph.LocalRoot && root.Frame != 0 && root.Object != 0 {
			thread := g.Threads[root.Thread-1]
			frame := thread.Frames[root.Frame-1]
			lines = append(lines, fmt.Sprintf("%s: %s.%s:%d holds %s", thread.Name, frame.Class, frame.Method, frame.Line, className(g, root.Object)))
		}
	}
	return lines
}

func checkFrames(t *testing.T, g *graph.Graph) {
	t.Helper()
	source, err := os.ReadFile(testenv.Path("testdata/graph/Known.java"))
	if err != nil {
		t.Fatal(err)
	}
	lineOf := func(method string) int {
		before, _, _ := bytes.Cut(source, []byte("// the line of "+method))
		return 1 + bytes.Count(before, []byte("\n"))
	}
	got := localRoots(g)
	for _, want := range []string{
		fmt.Sprintf("hôlder 名: Known.hold:%d holds Known$OnlyLocal", lineOf("hold")),
		fmt.Sprintf("hôlder 名: Known.hold:%d holds Known$OnlyLocked", lineOf("hold")),
		fmt.Sprintf("compiled: Known.outer:%d holds Known$OnlyInCompiled", lineOf("outer")),
		fmt.Sprintf("compiled: Known.inner:%d holds Known$OnlyInInlined", lineOf("inner")),
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no root %q among:\n%s", want, strings.Join(got, "\n"))
		}
	}
}

// compareEdges walks both graphs in step. They must have the same classes, lengths and sharing.
func compareEdges(t *testing.T, dump, g *graph.Graph) {
	t.Helper()
	type pair struct{ want, got graph.Object }
	work := []pair{{static(t, dump, "tree"), static(t, g, "tree")}, {static(t, dump, "nothing"), static(t, g, "nothing")}}
	partner, taken := map[graph.Object]graph.Object{0: 0}, map[graph.Object]bool{0: true}
	for ; len(work) > 0; work = work[1:] {
		p := work[0]
		if known, seen := partner[p.want]; seen || taken[p.got] {
			if !seen || known != p.got {
				t.Fatalf("a %s is shared otherwise than in the dump", className(g, p.got))
			}
			continue
		}
		partner[p.want], taken[p.got] = p.got, true
		want, got := edges(dump, p.want), edges(g, p.got)
		if className(dump, p.want) != className(g, p.got) || dump.Length(p.want) != g.Length(p.got) ||
			!slices.Equal(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
			t.Fatalf("the dump has a %s with %v, and the graph a %s with %v", className(dump, p.want), want, className(g, p.got), got)
		}
		for name := range want {
			work = append(work, pair{want[name], got[name]})
		}
	}
	if len(partner) < 5000 {
		t.Errorf("only %d objects were compared", len(partner))
	}
}

func edges(g *graph.Graph, o graph.Object) map[string]graph.Object {
	found := map[string]graph.Object{}
	for f, target := range g.References(o) {
		if f == 0 {
			found[fmt.Sprint("element ", len(found))] = target
		} else {
			found[g.FieldName(f)] = target
		}
	}
	return found
}

// compareRoots requires the dump's roots of the program's parked threads, and its JNI globals. The graph
// has more, such as monitors.
func compareRoots(t *testing.T, dump, g *graph.Graph) {
	t.Helper()
	got, compared := localRoots(g), 0
	for _, want := range localRoots(dump) {
		if strings.HasPrefix(want, "hôlder") || strings.HasPrefix(want, "compiled") {
			if compared++; !slices.Contains(got, want) {
				t.Errorf("the graph lacks the dump's root %q", want)
			}
		}
	}
	if compared < 3 {
		t.Errorf("the dump has only %d such roots", compared)
	}
	stacks := func(g *graph.Graph) map[string][]graph.Frame {
		frames := map[string][]graph.Frame{}
		for _, thread := range g.Threads {
			frames[thread.Name] = thread.Frames
		}
		return frames
	}
	for _, name := range []string{"hôlder 名", "compiled"} {
		if want, got := stacks(dump)[name], stacks(g)[name]; !slices.Equal(want, got) {
			t.Errorf("thread %s has the frames\n%v\nand in the dump\n%v", name, got, want)
		}
	}
	globals := func(g *graph.Graph) (classes []string) {
		for _, root := range g.Roots {
			// Up to JDK 9 a plain Object marks the deleted handles, and a dump omits it.
			if root.Kind == graph.JNIRoot && root.Object != 0 && className(g, root.Object) != "java.lang.Object" {
				classes = append(classes, className(g, root.Object)+" "+g.Classes[g.Described(root.Object)].Name)
			}
		}
		slices.Sort(classes)
		return slices.Compact(classes)
	}
	// Older dumps give the JVM's own roots as JNI globals too.
	inDump, inGraph := globals(dump), globals(g)
	if len(inGraph) == 0 || slices.ContainsFunc(inGraph, func(class string) bool { return !slices.Contains(inDump, class) }) {
		t.Errorf("the JNI globals are %q, and in the dump %q", inGraph, inDump)
	}
}

// Two million objects bring in several workers, and the wide arrays leave many pending.
func TestLargeHeapEqualsTheHistogram(t *testing.T) {
	t.Parallel()
	jvmtest.EachCollector(t, []int{25}, []jvmrun.Collector{jvmrun.G1, jvmrun.ZGC}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		s := start(t, java(t, jdk, collector, "-XX:ActiveProcessorCount=4"), "nested 12", "nodes 500000", "virtual 500")
		for _, noFork := range []bool{true, false} {
			s.Ask("gc")
			differences, err := matrix.CompareGraph(t.Context(), s.Process, jvmtest.Agent(t), control.GraphRequest{NoFork: noFork, LongPause: true}, nil)
			if err != nil {
				t.Fatal(err)
			}
			jvmtest.RequireNone(t, differences)
		}
	})
}

func TestPlantedPasswordIsNowhereInTheFile(t *testing.T) {
	t.Parallel()
	const password = "Tr0ub4dor&3-correct-horse"
	s := start(t, java(t, jvmtest.Newest(t), jvmrun.G1), "secret "+password)
	g, _ := s.capture()
	if len(instances(g, "Known$Secret")) != 1 {
		t.Fatal("the graph lacks the object that has the password")
	}
	content := unpack(t, s.path("known.hgraph"))
	if !bytes.Contains(content, []byte("Known$Secret")) {
		t.Fatal("the file was not unpacked")
	}
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(password[:4])))
	packed := binary.BigEndian.Uint64([]byte(password))
	for _, spelling := range [][]byte{
		[]byte(password[:8]), []byte(password[8:16]), wide,
		binary.LittleEndian.AppendUint64(nil, packed), binary.AppendUvarint(nil, packed), fmt.Append(nil, packed),
	} {
		if bytes.Contains(content, spelling) {
			t.Errorf("the file has %q", spelling)
		}
	}
}

// unpack returns a graph file followed by the content of each of its chunks.
func unpack(t *testing.T, path string) []byte {
	t.Helper()
	const headSize, storedSizeAt = 21, 9
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	decoder, _ := zstd.NewReader(nil)
	defer decoder.Close()
	content := slices.Clone(file)
	for rest := file[len(graph.Magic)+4:]; len(rest) > 0; {
		end := headSize + binary.LittleEndian.Uint32(rest[storedSizeAt:])
		if content, err = decoder.DecodeAll(rest[headSize:end], content); err != nil {
			t.Fatal(err)
		}
		rest = rest[end:]
	}
	return content
}
