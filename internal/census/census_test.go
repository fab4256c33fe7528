package census

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
)

// This package may not import unsafe, so it states the sizes of what it lays out itself.
func TestStatedSizes(t *testing.T) {
	for name, sizes := range map[string][2]uintptr{
		"counter": {counterSize, unsafe.Sizeof(asm.Counter{})},
		"header":  {headerSize, unsafe.Sizeof(asm.ClassTable{})},
		"entry":   {entrySize, unsafe.Sizeof(asm.ClassEntry{})},
		"edge":    {edgeSize, unsafe.Sizeof(edge{})},
		"row":     {classRowSize, unsafe.Sizeof(classRow{})},
		"scratch": {scratchSize, unsafe.Sizeof(scratch{})},
		"class":   {classSize, max(unsafe.Sizeof(class{}), classSize)},
	} {
		if sizes[0] != sizes[1] {
			t.Errorf("a %s has %d bytes, not %d", name, sizes[1], sizes[0])
		}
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
			index, ok := classes.indexOf(key)
			if want, known := model[key]; !ok || known && index != want || classes.at(index).klass != key.Klass() {
				t.Fatalf("spacing %d: index %d, %v; the model has %d, %v", spacing, index, ok, want, known)
			}
			if model[key] = index; random.IntN(4) == 0 {
				classes.remove(classes.at(index))
				delete(model, key)
			}
		}
		if int(classes.count) != len(model) || classes.limit > count {
			t.Errorf("spacing %d: %d classes below index %d; the model has %d", spacing, classes.count, classes.limit, len(model))
		}
		Reset()
		mem.Unmap(space, count*spacing)
	}
}

// sampled runs the trampoline's and choose's parts for a class, and returns each instance's weight.
func sampled(w *worker, c *class, instances int, wantsAll bool) []float64 {
	weights := make([]float64, instances)
	var counter asm.Counter
	for i := range weights {
		inGo := counter.Objects >= counter.Limit
		if counter.Objects++; inGo {
			weights[i] = w.choose(c, &counter, 16, wantsAll).count
		}
	}
	return weights
}

func TestRareClassesAreReadWhole(t *testing.T) {
	quota = quotaPlan{planned: true} // the lowest quota
	t.Cleanup(Reset)
	for i, weight := range sampled(&worker{}, &class{lastCount: alwaysRare}, alwaysRare+3, false) {
		if weight != 1 {
			t.Errorf("instance %d has weight %v", i, weight)
		}
	}
}

func TestSamplesStandForEveryPartOfAClass(t *testing.T) {
	const instances, passes = 20_000, 600
	quota = quotaPlan{planned: true, bits: 6}
	t.Cleanup(Reset)
	for _, lastCount := range []uint32{0, instances / 10, instances} {
		for _, wantsAll := range []bool{false, true} {
			var quarters [4]float64
			reads, w := 0, &worker{random: 1}
			for range passes {
				for i, weight := range sampled(w, &class{lastCount: lastCount}, instances, wantsAll) {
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
