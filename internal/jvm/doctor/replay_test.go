package doctor

import (
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/jvm/recording"
	"github.com/heaptap/heaptap/vmvars"
)

// recordings returns every recorded JVM, each named like "jdk17/G1".
func recordings(t testing.TB) (all []*recording.Recording) {
	files, err := filepath.Glob("../../../testdata/recordings/*.rec")
	if err != nil || len(files) == 0 {
		t.Fatalf("no recordings; run `make recordings` (%v)", err)
	}
	for _, file := range files {
		ofJDK, err := recording.Read(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range ofJDK {
			r.Name = strings.TrimSuffix(filepath.Base(file), ".rec") + "/" + r.Name
		}
		all = append(all, ofJDK...)
	}
	return all
}

func TestReplayGivesThePlanOfTheRealJVM(t *testing.T) {
	for _, r := range recordings(t) {
		if got := Examine(r).String(); got != r.Outcome {
			t.Errorf("%s: if the tables have changed, run `make recordings`. Got\n%swant\n%s", r.Name, got, r.Outcome)
		}
	}
}

func TestAnEarlyUpdateIsHookedByItsOwnSymbols(t *testing.T) {
	all := recordings(t)
	early := all[slices.IndexFunc(all, func(r *recording.Recording) bool { return r.Name == "jdk17.0.3/G1" })]
	if d := Examine(early); d.Refusal != nil || !strings.Contains(d.String(), "vtable for VM_G1Concurrent ") {
		t.Errorf("got %s", d)
	}
}

func TestNewerJDKIsRefused(t *testing.T) {
	for _, r := range recordings(t) {
		if r.Name != "jdk25/G1" {
			continue
		}
		for _, block := range r.Memory {
			copy(block[:], strings.ReplaceAll(string(block[:]), "25.0.", "99.0."))
		}
		if d := Examine(r); d.Refusal == nil || !strings.Contains(d.String(), "99.0.") {
			t.Errorf("got %s", d)
		}
		return
	}
	t.Fatal("no recording of JDK 25")
}

// Without one of its symbols a JVM is refused, unless the plan can do without it.
func TestMissingSymbolNeverMovesASlot(t *testing.T) {
	for _, r := range recordings(t) {
		whole := Examine(r)
		if whole.Refusal != nil || !strings.HasPrefix(r.Name, "jdk8/") && !strings.HasPrefix(r.Name, "jdk25/") {
			continue
		}
		for name, symbol := range maps.Clone(r.Symbols) {
			delete(r.Symbols, name)
			if d := Examine(r); d.Refusal == nil && !sameSlots(d, whole) {
				t.Errorf("%s without %s has another plan:\n%s", r.Name, name, d)
			}
			r.Symbols[name] = symbol
		}
	}
}

// sameSlots lets a plan lack all of the slots that only save G1 time, but not some.
func sameSlots(a, b Diagnosis) bool {
	isSame := func(x, y hook.Slot) bool { return x.Address == y.Address && x.Original == y.Original }
	needed := slices.DeleteFunc(slices.Clone(b.Plan.Slots), func(s hook.Slot) bool { return strings.Contains(s.Name, "G1AdjustClosure") })
	return slices.EqualFunc(a.Plan.Slots, b.Plan.Slots, isSame) || slices.EqualFunc(a.Plan.Slots, needed, isSame)
}

func FuzzVMStructs(f *testing.F) { fuzzRecordings(f, recordings(f), 200, Examine) }

// FuzzPlanning reads VMStructs before the damage is done, which makes each try far quicker.
func FuzzPlanning(f *testing.F) {
	all, vms := recordings(f), map[*recording.Recording]*vmvars.VM{}
	for _, r := range all {
		var err error
		if vms[r], err = vmvars.Load(r, r); err != nil {
			f.Fatal(err)
		}
	}
	fuzzRecordings(f, all, 1000, func(r *recording.Recording) Diagnosis {
		plan, err := hook.NewPlan(vms[r])
		return Diagnosis{Plan: plan, Refusal: err}
	})
}

// fuzzRecordings changes one recorded word, or one symbol's size. That may go unnoticed, where
// planning does not use the word, but it must never panic or hang.
func fuzzRecordings(f *testing.F, all []*recording.Recording, seeds int, examine func(*recording.Recording) Diagnosis) {
	addresses := make([][]int64, len(all))
	for i, r := range all {
		addresses[i] = r.Addresses()
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range seeds {
		f.Add(random.Uint32(), random.Uint32(), random.Uint64()>>random.IntN(64), random.IntN(8) == 0)
	}
	f.Fuzz(func(t *testing.T, which, where uint32, flip uint64, inSymbols bool) {
		i := int(which) % len(all)
		r := all[i]
		corrupt := func() {
			if inSymbols {
				name := slices.Sorted(maps.Keys(r.Symbols))[int(where)%len(r.Symbols)]
				symbol := r.Symbols[name]
				symbol.Size ^= uintptr(flip)
				r.Symbols[name] = symbol
				return
			}
			const words = recording.BlockSize / 8
			word := r.Memory[addresses[i][int(where/words)%len(addresses[i])]][where%words*8:]
			binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)^flip)
		}
		corrupt()
		defer corrupt()
		d := examine(r)
		if d.Refusal != nil {
			return
		}
		for _, slot := range d.Plan.Slots {
			if _, err := r.ReadAt(make([]byte, 8), int64(slot.Address)); err != nil || slot.Original == 0 {
				t.Errorf("%s: %s would be patched unseen", r.Name, slot.Name)
			}
		}
	})
}
