package snapshottest

import (
	"testing"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// HostileNames are class names that must stay text in every output.
var HostileNames = []string{
	"漢字.クラス", "deseret.\U00010400", "control.a\x01b", `quote.a"b`, "comma.a,b", "newline.a\nb",
	"<b>bold", "=cmd|calc", "escape.\x1b]0;title\a", "bidi.a\u202eb",
}

// Sample is a small history in which every value of the model occurs.
// The golden file of the format holds it, so its values must not change.
type Sample struct {
	Header      snapshot.Header
	Snapshots   []*snapshot.Snapshot
	Collections []snapshot.Collection // one after each snapshot
	Windows     []snapshot.Window
}

// NewSample returns three snapshots, an hour apart. The static map com.shop.CartCache.byUser
// gains 1,000 com.shop.Cart of 32 bytes in each, and there is one class for each of HostileNames.
func NewSample() *Sample {
	app := func(name string) *snapshot.Class {
		return &snapshot.Class{Name: name, Loader: "jdk.internal.loader.ClassLoaders$AppClassLoader", LoaderID: 7}
	}
	jdk := func(name string) *snapshot.Class {
		return &snapshot.Class{Name: name, JDK: true, Module: "java.base@21.0.4"}
	}
	cart, cache, lambda := app("com.shop.Cart"), app("com.shop.CartCache"), app("com.shop.Main$$Lambda/0x00007f3c01000a08")
	bytes, hashMap, node, table := jdk("byte[]"), jdk("java.util.HashMap"), jdk("java.util.HashMap$Node"), jdk("java.util.HashMap$Node[]")
	byUser := &snapshot.Field{Owner: cache.Name, Name: "byUser", Kind: snapshot.StaticField}
	tableField := &snapshot.Field{Owner: hashMap.Name, Name: "table", JDK: true}
	element := &snapshot.Field{Kind: snapshot.ArrayElement}
	value := &snapshot.Field{Owner: node.Name, Name: "value", JDK: true}
	items := &snapshot.Field{Owner: cart.Name, Name: "items"}
	var hostile []snapshot.ClassCount
	for _, name := range HostileNames {
		hostile = append(hostile, snapshot.ClassCount{Class: app(name), Objects: 1, Bytes: 16})
	}

	sample := &Sample{Header: Header(4242)}
	for i := range uint64(3) {
		n, at := 1000*(i+1), Start.Add(time.Duration(i+1)*time.Hour)
		sites := []snapshot.Site{
			{
				Class: cart.Name, Thread: "http-#", Stack: []string{"com.shop.Cart.open(Cart.java:12)", "com.shop.Main.main(Main.java:5)"},
				Objects: 2 * n, Bytes: 64 * n, LiveObjects: n, LiveBytes: 32 * n,
			},
			{Kind: snapshot.OffHeapSite, Thread: "main", Stack: []string{"com.shop.Main.main(Main.java:9)"}, Objects: 2, Bytes: 8192, LiveObjects: 1, LiveBytes: 4096, Exact: true},
		}
		sample.Snapshots = append(sample.Snapshots, &snapshot.Snapshot{
			Collection: snapshot.Collection{
				Time: at, Kind: snapshot.Full + snapshot.Kind(i), Cause: "System.gc()", Duration: 12 * time.Millisecond,
				UsedBefore: 900 * n, UsedAfter: 200 * n, Committed: 64 << 20,
			},
			Classes: append([]snapshot.ClassCount{
				{Class: cart, Objects: n, Bytes: 32 * n}, {Class: bytes, Objects: n + 3, Bytes: 120*n + 56},
				{Class: hashMap, Objects: 1, Bytes: 48}, {Class: node, Objects: n, Bytes: 32 * n},
				{Class: table, Objects: 1, Bytes: 16400}, {Class: lambda, Objects: 5, Bytes: 80},
			}, hostile...),
			Refs: snapshot.RefsSampled,
			References: []snapshot.Reference{
				{From: cache, Field: byUser, To: hashMap, Count: 1, Bytes: 48},
				{From: hashMap, Field: tableField, To: table, Count: 1, Bytes: 16400},
				{From: table, Field: element, To: node, Count: n, Bytes: 32 * n, Samples: 100},
				{From: node, Field: value, To: cart, Count: n, Bytes: 32 * n, Samples: 90},
				{From: cart, Field: items, To: bytes, Count: n, Bytes: 120 * n, Samples: 80},
			},
			Holdings: []snapshot.Holding{
				{From: cache, Field: byUser, Container: hashMap, Content: cart, Entries: n, Count: n, Bytes: 32 * n, Truncated: i == 0},
			},
			Sites: sites,
			Process: snapshot.Process{
				RSS: 90 << 20, Metaspace: 9 << 20, CompiledCode: 3 << 20, OffHeap: 4096, ClassesLoaded: 900, ClassesUnloaded: 4,
				ThreadsStarted: 30, ThreadsLive: 21,
				Threads:  []snapshot.ThreadCount{{Pattern: "http-#", Live: 20}, {Pattern: "main", Live: 1}},
				Monitors: []snapshot.MonitorWait{{Class: cache.Name, Count: 3, Wait: time.Second}},
			},
			Agent: snapshot.AgentStats{WalkTime: time.Millisecond, WriteTime: 2 * time.Millisecond, Dropped: i, Abandoned: 2 * i},
		})
		sample.Collections = append(sample.Collections, snapshot.Collection{
			Time: at.Add(time.Minute), Cause: "Allocation Failure", Duration: time.Millisecond,
			UsedBefore: 800 * n, UsedAfter: 300 * n, Committed: 64 << 20, Abandoned: i == 1,
		})
		if i == 0 {
			sample.Windows = []snapshot.Window{{From: Start, To: at, MinSize: 16, MaxSize: 8192, Objects: 2002, Bytes: 72192, Exact: true, Sites: sites}}
		}
	}
	return sample
}

// Write appends the sample to the file at path.
func (s *Sample) Write(t testing.TB, path string) {
	t.Helper()
	w := snapshot.NewWriter(path, s.Header, 0)
	for i := range s.Snapshots {
		must(t, w.WriteSnapshot(s.Snapshots[i]))
		must(t, w.WriteCollections(s.Collections[i:i+1]))
	}
	for i := range s.Windows {
		must(t, w.WriteWindow(&s.Windows[i]))
	}
	must(t, w.Close())
}
