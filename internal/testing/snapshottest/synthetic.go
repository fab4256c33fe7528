package snapshottest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

// What leaks in a synthetic history.
const (
	LeakClass  = "com.shop.Cart"
	LeakHolder = "com.shop.CartCache.byUser"
)

// Shape describes a synthetic history. Its snapshots are five minutes apart.
type Shape struct {
	Snapshots  int
	Classes    int
	References int // rows in each snapshot, besides those of the leak
	Leak       int // objects of LeakClass that each snapshot adds
	Seed       uint64
}

// Week is a week of a large application with a leak.
var Week = Shape{Snapshots: 2000, Classes: 20_000, References: 30_000, Leak: 500}

// Write appends the history to the file at path, with ten young collections before each snapshot.
func (shape Shape) Write(t testing.TB, path string) {
	t.Helper()
	w := snapshot.NewWriter(path, Header(1), 0)
	g := NewGenerator(shape)
	young := make([]snapshot.Collection, 10)
	for range shape.Snapshots {
		s := g.Next()
		for i := range young {
			young[i] = s.Collection
			young[i].Kind, young[i].Cause = snapshot.Young, "G1 Evacuation Pause"
			young[i].Time = s.Time.Add(time.Duration(i-len(young)) * 25 * time.Second)
		}
		must(t, w.WriteCollections(young))
		must(t, w.WriteSnapshot(s))
	}
	must(t, w.Close())
}

// Generator makes the snapshots of a Shape. As in real heaps, most classes have a few instances
// and a few have very many. The common ones fluctuate without a trend.
type Generator struct {
	shape   Shape
	random  *rand.Rand
	made    int
	typical []snapshot.ClassCount // the first four are the leak's
	holders []int                 // for each of the references, the row of From
	current snapshot.Snapshot
}

// NewGenerator returns a Generator that is at the start of the history.
func NewGenerator(shape Shape) *Generator {
	g := &Generator{shape: shape, random: rand.New(rand.NewPCG(shape.Seed, 1))}
	g.addLeak()
	seen := map[string]bool{}
	for folder := ""; len(g.typical) < shape.Classes; {
		if folder == "" || g.random.IntN(12) == 0 {
			folder = "org." + strings.ToLower(g.words(1)+"."+g.words(1)+"."+g.words(1))
		}
		name := folder + "." + g.words(2+g.random.IntN(2))
		if g.random.IntN(3) == 0 {
			name += "$" + g.words(1)
		}
		if !seen[name] {
			seen[name] = true
			objects := uint64(min(math.Pow(1-g.random.Float64(), -1.6), 200_000))
			g.addClass(name, false, objects, 16+8*uint64(g.random.ExpFloat64()*3))
		}
	}
	for i := range shape.References {
		from := leakRows + i*(len(g.typical)-leakRows)/shape.References
		to := leakRows + int(math.Pow(g.random.Float64(), 3)*float64(len(g.typical)-leakRows))
		field := &snapshot.Field{Owner: g.typical[from].Class.Name, Name: fmt.Sprint(strings.ToLower(g.words(1)), i%8)}
		g.holders = append(g.holders, from)
		g.current.References = append(g.current.References, snapshot.Reference{
			From: g.typical[from].Class, Field: field, To: g.typical[to].Class, Count: g.typical[to].Objects, Bytes: g.typical[to].Bytes,
		})
	}
	return g
}

const leakRows = 4

func (g *Generator) addClass(name string, jdk bool, objects, size uint64) *snapshot.Class {
	c := &snapshot.Class{Name: name, JDK: jdk}
	if !jdk {
		c.Loader, c.LoaderID = "jdk.internal.loader.ClassLoaders$AppClassLoader", 1
	}
	g.typical = append(g.typical, snapshot.ClassCount{Class: c, Objects: objects, Bytes: objects * size})
	return c
}

func (g *Generator) addLeak() {
	cart, node := g.addClass(LeakClass, false, 1, 64), g.addClass("java.util.HashMap$Node", true, 1, 32)
	hashMap, table := g.addClass("java.util.HashMap", true, 1, 48), g.addClass("java.util.HashMap$Node[]", true, 1, 1<<20)
	if g.shape.References == 0 {
		return
	}
	cache := &snapshot.Class{Name: "com.shop.CartCache", Loader: cart.Loader, LoaderID: cart.LoaderID}
	byUser := &snapshot.Field{Owner: cache.Name, Name: "byUser", Kind: snapshot.StaticField}
	g.current.Refs = snapshot.RefsSampled
	g.current.References = []snapshot.Reference{
		{From: node, Field: &snapshot.Field{Owner: node.Name, Name: "value", JDK: true}, To: cart},
		{From: table, Field: &snapshot.Field{Kind: snapshot.ArrayElement}, To: node},
		{From: cache, Field: byUser, To: hashMap, Count: 1, Bytes: 48},
		{From: hashMap, Field: &snapshot.Field{Owner: hashMap.Name, Name: "table", JDK: true}, To: table, Count: 1, Bytes: 1 << 20},
	}
	g.current.Holdings = []snapshot.Holding{{From: cache, Field: byUser, Container: hashMap, Content: cart}}
}

// Next returns the next snapshot, which the call after it overwrites.
func (g *Generator) Next() *snapshot.Snapshot {
	g.made++
	s := &g.current
	s.Classes = append(s.Classes[:0], g.typical...)
	leaked := uint64(1000 + g.made*g.shape.Leak)
	var used uint64
	for i := range s.Classes {
		row := &s.Classes[i]
		size := row.Bytes / row.Objects
		if i < 2 {
			row.Objects = leaked
		} else if row.Objects >= 10 {
			row.Objects += g.random.Uint64N(row.Objects/10 + 1)
		}
		row.Bytes = row.Objects * size
		used += row.Bytes
	}
	if len(s.References) > 0 {
		for i := range 2 {
			s.References[i].Count, s.References[i].Bytes = leaked, s.Classes[i].Bytes
		}
		s.Holdings[0].Entries, s.Holdings[0].Count, s.Holdings[0].Bytes = leaked, leaked, s.Classes[0].Bytes
	}
	for i, from := range g.holders {
		r := &s.References[leakRows+i]
		size := r.Bytes / r.Count
		r.Count = s.Classes[from].Objects
		r.Bytes = r.Count * size
	}
	s.Collection = snapshot.Collection{
		Time: Start.Add(time.Duration(g.made) * 5 * time.Minute), Kind: snapshot.Concurrent, Cause: "G1 Periodic Collection",
		Duration: time.Duration(20+g.random.IntN(20)) * time.Millisecond, UsedBefore: 2 * used, UsedAfter: used, Committed: 2 << 30,
	}
	s.Process = snapshot.Process{RSS: 2<<30 + 200<<20, Metaspace: 120 << 20, ClassesLoaded: uint64(len(s.Classes)), ThreadsStarted: 50, ThreadsLive: 40}
	return s
}

var vocabulary = strings.Fields(`Abstract Access Adapter Annotation Array Async Attribute Bean Binding Buffer Builder Cache Channel
	Client Codec Column Config Connection Context Converter Default Descriptor Dispatcher Element Entity Entry Event Executor Factory
	Field Filter Handler Http Index Info Invocation Json Key Listener Loader Lock Manager Mapper Message Meta Method Metric Model Node
	Order Parser Pool Processor Property Provider Proxy Query Queue Reader Registry Request Resolver Resource Response Schema Security
	Serializer Service Session Socket Source State Stream Support Table Task Token Transaction Type Value Wrapper Writer`)

func (g *Generator) words(n int) string {
	var out strings.Builder
	for range n {
		out.WriteString(vocabulary[g.random.IntN(len(vocabulary))])
	}
	return out.String()
}
