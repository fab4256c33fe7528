package refs

import (
	"fmt"
	"slices"
	"testing"

	"github.com/heaptap/heaptap/snapshot"
)

func named(name string) *snapshot.Class { return &snapshot.Class{Name: name, Stable: name} }

var (
	owner, item, hashMap = named("a.Owner"), named("a.Item"), named("java.util.HashMap")
	heap                 = []snapshot.ClassCount{{Class: item, Objects: 1_000_000, Bytes: 32_000_000}}
)

func toItem(field string, count uint64, samples uint32) snapshot.Reference {
	return snapshot.Reference{From: owner, Field: &snapshot.Field{Name: field}, To: item, Count: count, Bytes: 32 * count, Samples: samples}
}

func referrers(g *Graph, class string) (fields []string) {
	for _, link := range g.Tree(class, Referrers, 1, 100).Further {
		fields = append(fields, link.Field.Name)
	}
	return fields
}

func TestOnlyAChangeBeyondItsErrorOutranksWeight(t *testing.T) {
	g := Compare(
		&snapshot.Snapshot{Classes: heap, References: []snapshot.Reference{
			toItem("heavy", 800_000, 800), toItem("noisy", 80_000, 80), toItem("leak", 10_000, 0), toItem("warmUp", 1, 0),
		}},
		&snapshot.Snapshot{Classes: heap, References: []snapshot.Reference{
			toItem("heavy", 790_000, 790), toItem("noisy", 100_000, 100), toItem("leak", 15_000, 0), toItem("warmUp", 9, 0), toItem("seenOnce", 4096, 1),
		}})
	for order, want := range map[Order][]string{
		Auto:         {"leak", "heavy", "noisy", "seenOnce", "warmUp"},
		ByWeight:     {"heavy", "noisy", "leak", "seenOnce", "warmUp"},
		ByReferences: {"heavy", "noisy", "leak", "seenOnce", "warmUp"},
		ByGrowth:     {"noisy", "leak", "seenOnce", "warmUp", "heavy"},
	} {
		g.Sort(order)
		if got := referrers(g, item.Name); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", order, got, want)
		}
	}
}

// withMaps has 36 empty maps of the JDK, a full one, and one with the given entries. Searches find what is in the last two.
func withMaps(foundInFull, entries uint64) *snapshot.Snapshot {
	s := &snapshot.Snapshot{Classes: heap}
	add := func(field *snapshot.Field, entries, found uint64) {
		s.References = append(s.References, snapshot.Reference{From: owner, Field: field, To: hashMap, Count: 1, Bytes: 48})
		if entries > 0 {
			s.Holdings = append(s.Holdings, snapshot.Holding{
				From: owner, Field: field, Container: hashMap, Content: item, Entries: entries, Count: found, Bytes: 32 * found,
			})
		}
	}
	for i := range 36 {
		add(&snapshot.Field{Name: fmt.Sprint("a", i), Kind: snapshot.StaticField, JDK: true}, 0, 0)
	}
	add(&snapshot.Field{Name: "full", Kind: snapshot.StaticField}, 500_000, foundInFull)
	add(&snapshot.Field{Name: "pending", Kind: snapshot.StaticField}, entries, entries)
	return s
}

func TestAFieldWeighsWhatItsContainerHolds(t *testing.T) {
	for _, c := range []struct {
		before, after uint64
		want          []string
	}{
		{0, 0, []string{"full", "pending"}},
		{10_000, 10_000, []string{"full", "pending"}},
		{10_000, 12_000, []string{"pending", "full"}},
	} {
		g := Compare(withMaps(450_000, c.before), withMaps(550_000, c.after))
		if got := referrers(g, hashMap.Name)[:2]; !slices.Equal(got, c.want) {
			t.Errorf("from %d to %d entries: got %v, want %v", c.before, c.after, got, c.want)
		}
	}
}

func TestWithoutHoldingsTheApplicationsCollectionsComeFirst(t *testing.T) {
	s := withMaps(0, 0)
	s.Holdings, s.References[0].Count, s.References[0].Bytes = nil, 5, 5*48
	if got, want := referrers(Compare(s, s), hashMap.Name)[:3], []string{"full", "pending", "a0"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
