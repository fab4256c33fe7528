package leaks

import (
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/testing/graphtest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestFullBuffersHaveAHolderOnlyIfNoOtherFieldHasAny(t *testing.T) {
	buffer := &snapshot.Class{Name: "java.nio.DirectByteBuffer", JDK: true}
	for inArchive, holder := range map[uint64]string{0: "shop.Cache.byUser", 10: ""} {
		s := shop(0, 0)
		s.Process.DirectBuffers, s.Process.Limits.DirectBuffers = 99*mb, 100*mb
		s.Classes = append(s.Classes, snapshot.ClassCount{Class: buffer, Objects: 500 + inArchive, Bytes: 64 * (500 + inArchive)})
		for i, n := range []uint64{500, inArchive} {
			if h := &s.Holdings[i]; n > 0 {
				h.Content, h.Entries, h.Count, h.Bytes = buffer, n, n, 64*n
			}
		}
		got := judge(t, []*snapshot.Snapshot{s})
		if s := got.Suspects; len(s) != 1 || s[0].Holder != holder || s[0].Bytes != 99*mb || len(s[0].Evidence) != 1+oneIf(inArchive > 0) {
			t.Errorf("with %d in the archive: %+v", inArchive, got)
		}
	}
}

func TestThreadsThatRanOutAreNamed(t *testing.T) {
	history := with(hourly(1, steady), func(_ uint64, p *snapshot.Process) {
		p.ThreadsLive, p.Threads = 900, []snapshot.ThreadCount{{Pattern: "poller-#", Live: 890}, {Pattern: "http-#", Live: 10}}
	})
	s := judgeWithError(t, history, 1, snapshot.ThreadsResource, Options{}).Suspects
	if len(s) != 1 || s[0].Objects != 900 || !slices.Equal(s[0].Evidence, []string{`890 threads are named "poller-#"`}) {
		t.Errorf("%+v", s)
	}
}

// withLastGraph gives a history the graph of an OutOfMemoryError.
func withLastGraph(t *testing.T, history []*snapshot.Snapshot, resource snapshot.Resource, result *ownership.Result) Result {
	t.Helper()
	header := graph.Header{Time: history[len(history)-1].Time, Trigger: graph.OutOfMemory}
	return judgeWithError(t, history, len(history), resource, Options{
		Graphs:  []*graphs.Source{{Header: header}},
		Holders: func(_, _ *graphs.Source) (*ownership.Result, error) { return result, nil },
	})
}

func TestAFullHeapIsListedOnceWhateverItsGraphCallsTheHolder(t *testing.T) {
	const carts = 3_900_000
	holder := ownership.Holder{Name: "threads of java.lang.Thread", Path: `thread "pool-1" > ThreadPoolExecutor.workQueue`, Class: cart.Name}
	holder.Bytes = carts * (cartSize + stateSize)
	history := hourly(6, func(hour uint64) uint64 { return carts - 1000*(5-hour) })
	namesake := ownership.Holder{Name: holder.Name, Weight: ownership.Weight{Bytes: 16}}
	got := withLastGraph(t, history, snapshot.HeapResource, &ownership.Result{Tree: &ownership.Node{}, Live: holder.Weight, Holders: []ownership.Holder{holder, namesake}})
	if len(got.Suspects) != 1 || got.Suspects[0].Bytes != holder.Bytes || !strings.HasSuffix(got.Headline, `held by ThreadPoolExecutor.workQueue under thread "pool-1"`) {
		t.Errorf("%+v", got)
	}
}

func TestFullMetaspaceIsChargedToTheHolderOfMostClasses(t *testing.T) {
	h := graphtest.NewHeap()
	app, array, mirror := h.Class("shop.App", 0), h.Class("java.lang.Object[]", 0), h.Class(graph.MirrorClass, 0)
	var classes []graph.Object
	for range 100 {
		classes = append(classes, h.New(mirror))
	}
	h.Static(app, "proxies", h.Array(array, 0, classes...))
	h.Static(app, "buffer", h.Array(h.Class("byte[]", 0), mb))
	history := with(hourly(1, steady), func(_ uint64, p *snapshot.Process) { p.Metaspace, p.Limits.Metaspace = 99*mb, 100*mb })
	got := withLastGraph(t, history, snapshot.MetaspaceResource, ownership.Analyze(h.Graph(t), ownership.Options{}))
	if want := "the JVM ran out of metaspace (no room), held by shop.App.proxies"; got.Headline != want {
		t.Errorf("%+v", got)
	}
}
