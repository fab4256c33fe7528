package census

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

func TestAClassFillsTwoCacheLines(t *testing.T) {
	if size, first := unsafe.Sizeof(class{}), unsafe.Offsetof(class{}.watched); size != 128 || first != 64 {
		t.Errorf("it has %d bytes, of which %d come before the watched fields", size, first)
	}
}

func TestClassTableAgreesWithAMap(t *testing.T) {
	const count = 30_000
	oop.Use(oop.Layout{KlassMask: math.MaxUint})
	// Classes that lie close together keep the table ordered; scattered ones make it a hash table.
	for _, spacing := range []mem.Address{64, 584, 1 << 16} {
		space := mem.Map(count * spacing)
		if !classes.open() || space == 0 {
			t.Fatal("no memory")
		}
		random, model := rand.New(rand.NewPCG(1, uint64(spacing))), map[oop.Key]uint32{}
		for range 4 * count {
			key := oop.Key(space + mem.Address(random.IntN(count))*spacing)
			_, c := classes.lookUp(key)
			if want, known := model[key]; c == nil || known && c.index != want || c.klass != key.Klass() {
				t.Fatalf("spacing %d: found %+v; the model has %d, %v", spacing, c, want, known)
			}
			if model[key] = c.index; random.IntN(4) == 0 {
				classes.remove(c)
				delete(model, key)
			}
		}
		if int(classes.count) != len(model) || classes.limit > count {
			t.Errorf("spacing %d: %d classes below index %d; the model has %d", spacing, classes.count, classes.limit, len(model))
		}
		Release()
		mem.Unmap(space, count*spacing)
	}
}

// sampled runs the trampoline's and choose's parts for a class that had lastCount instances, and
// returns each instance's weight. They lie side by side from an address.
func sampled(lastCount, instances int, at oop.Object, size uint64, watched bool) []float64 {
	var w worker
	c := class{shape: oop.Shape(size), traits: traits{hasReferences: true}}
	c.learned.Store(1)
	if watched {
		c.watchCount = 1
	}
	quota.note(&c, uint64(lastCount))
	weights := make([]float64, instances)
	for i := range weights {
		if o := at + oop.Object(uint64(i)*size); asm.Draw(uintptr(o)) >= c.threshold() {
			weights[i] = w.choose(o, &c, size).count
		}
	}
	return weights
}

func useQuota(t *testing.T, bits level) {
	quota, current.refs = quotaPlan{planned: true, level: oneInstance + bits}, snapshot.RefsSampled
	t.Cleanup(Release)
}

func TestRareClassesAreReadWhole(t *testing.T) {
	useQuota(t, 0)
	for i, weight := range sampled(alwaysRare, alwaysRare+3, 1<<20, 16, false) {
		if weight != 1 {
			t.Errorf("instance %d has weight %v", i, weight)
		}
	}
}

func TestSamplesStandForEveryPartOfAClass(t *testing.T) {
	const instances, passes = 20_000, 400
	useQuota(t, 6)
	random := rand.New(rand.NewPCG(1, 2))
	for _, lastCount := range []int{0, instances / 10, instances} {
		for _, watched := range []bool{false, true} {
			var quarters [4]float64
			reads := 0
			for range passes {
				at, size := oop.Object(8*random.Uint32()), 16+8*random.Uint64N(32)
				for i, weight := range sampled(lastCount, instances, at, size, watched) {
					if quarters[4*i/instances] += weight / passes; weight != 0 {
						reads++
					}
				}
			}
			for _, estimate := range quarters {
				if math.Abs(estimate/(instances/4)-1) > 0.05 || reads/passes > instances/40 {
					t.Errorf("after %d instances: quarters of %.0f from %d reads", lastCount, quarters, reads/passes)
				}
			}
		}
	}
}

// Addresses decide the sample, so no size of object may fall in step with it. With 1,024 samples the
// standard error is 3%: no estimate may be off by four of those, nor all together by more than one.
func TestEveryObjectSizeIsSampled(t *testing.T) {
	const instances, quotaBits, standardError = 50_000, 10, 1.0 / 32
	useQuota(t, quotaBits)
	var squares, sizes float64
	for size := uint64(16); size <= 4096; size += 8 {
		var estimate float64
		for _, weight := range sampled(instances, instances, 1<<30, size, false) {
			estimate += weight
		}
		miss := estimate/instances - 1
		if math.Abs(miss) > 4*standardError {
			t.Errorf("objects of %d bytes were estimated at %.0f", size, estimate)
		}
		squares, sizes = squares+miss*miss, sizes+1
	}
	if spread := math.Sqrt(squares / sizes); spread > 1.1*standardError {
		t.Errorf("the estimates are off by %.1f%%", 100*spread)
	}
}

func TestTheLookForOutliersEndsWhenTheListIsEmptiedUnderIt(t *testing.T) {
	const slots, header, objectArrayShape = 4 * maxEntries, 16, 0b10<<30 | 16<<16
	const size = 8*header + slots*mem.WordSize
	oop.Use(oop.Layout{KlassMask: math.MaxUint, LengthOffset: mem.WordSize})
	klass := mem.Map(size)
	defer mem.Unmap(klass, size)
	field, elements := klass+header, klass+2*header
	*mem.At[uint32](klass) = objectArrayShape
	*mem.At[[2]mem.Address](elements) = [2]mem.Address{klass, slots}
	for i := range mem.Address(slots) {
		*mem.Index[int64](elements+header, i) = -1
	}
	field.Publish(elements)
	isOutlierIndirect = func(oop.Object, *class) bool {
		field.Publish(0)
		return false
	}
	defer func() { isOutlierIndirect = isOutlier }()

	w := worker{search: search{thorough: true}}
	w.search.scratch.reserve(mem.SizeOf[scratch]())
	defer w.search.scratch.free()
	heapIsGrowing.Store(true)
	defer heapIsGrowing.Store(false)
	c := class{traits: traits{role: list, parts: [2]uint16{header}}}
	if reachOutliers(&w, &hook.Worker{}, visit{object: oop.Object(klass)}, &c, slots) || w.search.outlierChecks != maxEntries {
		t.Errorf("it looked at %d entries, and only the first %d were there", w.search.outlierChecks, maxEntries)
	}
}
