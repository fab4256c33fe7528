package hook

import (
	"fmt"
	"slices"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

// Feature is the rows that one optional part of the agent patches. They are planned and applied
// apart from the collector's, so a feature also works where the collector has no table.
type Feature struct {
	name string
	rows []row // at most one function slot, and any flags after it
}

// The features. Each owns a trampoline.
var (
	// Safepoint intercepts the safepoint of JVMTI's GetAllStackTraces, on the VM thread.
	Safepoint = &Feature{"object graph", []row{{
		purpose: "trace at a safepoint that we ask for",
		site:    virtual("VM_GetAllStackTraces", "VM_GetAllStackTraces::doit"),
	}}}

	// OutOfMemory intercepts the safepoint in which HotSpot runs the OnOutOfMemoryError command, at
	// the first error and before any exit. There is none without a command, hence the blank one.
	OutOfMemory = &Feature{"object graph at OutOfMemoryError", []row{
		{purpose: "trace at the first error", site: virtual("VM_ReportJavaOutOfMemory", "VM_ReportJavaOutOfMemory::doit")},
		{purpose: "have HotSpot report that error", site: emptyFlag("OnOutOfMemoryError", " \x00")},
	}}

	// OutsideTLAB intercepts the heap's mem_allocate, on Java threads, in the JDKs whose allocation
	// sampler loses its place there.
	OutsideTLAB = &Feature{"option alloc", []row{{
		jdks: jdk(11, 24), purpose: "correct the allocation sampler", site: memAllocate,
	}}}

	// Features lists them all.
	Features = [...]*Feature{Safepoint, OutOfMemory, OutsideTLAB}
)

func (f *Feature) String() string { return f.name }

// FeaturePlan is what a feature would patch in one JVM. It has no slots on a JDK that needs none.
type FeaturePlan struct {
	Feature *Feature
	Slots   []Slot // in the order of patching
}

// Plan resolves the feature's rows. Like NewPlan it only reads, and fails while they are applied.
func (f *Feature) Plan(vm *vmvars.VM) (*FeaturePlan, error) {
	p, err := newPlanner(vm)
	if err != nil {
		return nil, err
	}
	p.resolve(f.rows)
	if err := p.Err(); err != nil {
		return nil, err
	}
	return &FeaturePlan{f, p.Slots}, nil
}

// SetsFlag reports whether the plan gives a value to a flag that the user left empty.
func (p *FeaturePlan) SetsFlag() bool {
	return slices.ContainsFunc(p.Slots, func(s Slot) bool { return s.text != "" })
}

// Apply patches every slot, or none. From then on action, a top-level //go:nosplit function, runs
// before the function that it intercepts, and can call or skip it through the frame.
func (p *FeaturePlan) Apply(action func(*asm.Frame)) error {
	if err := checkRuntimeFree(action); err != nil {
		return err
	}
	for _, slot := range p.Slots {
		if slot.text == "" {
			install(p.trampoline(), slot.Original, action).Arm(true)
		}
	}
	return applyPatches(p.patches())
}

// Restore gives the slots back. A call of the action that is under way may outlast it.
func (p *FeaturePlan) Restore() error {
	err := revertPatches(p.patches())
	asm.Slots[p.trampoline()].Arm(false)
	return err
}

func (p *FeaturePlan) trampoline() int { return collectorSlots + slices.Index(Features[:], p.Feature) }

func (p *FeaturePlan) patches() (patches []patch) {
	for _, slot := range p.Slots {
		patches = append(patches, slot.patch(p.trampoline()))
	}
	return patches
}

// String lists the slots.
func (p *FeaturePlan) String() string {
	text := ""
	for _, slot := range p.Slots {
		text += fmt.Sprintf("  %s: %s, to %s\n", p.Feature, slot.Name, slot.purpose)
	}
	return text
}

// emptyFlag is a string flag, unless the user has set it. The text ends in a NUL, and is a constant.
func emptyFlag(name, text string) site {
	return func(p *planner) []Slot {
		flag := p.Flag(name)
		value := p.Word(flag)
		if value != 0 && p.Uint(value, 1) != 0 {
			return nil
		}
		return []Slot{{Name: "flag " + name, Address: flag, Original: value, text: text}}
	}
}

// memAllocate goes by the heap's own vtable pointer, since its class may have no collector's table.
func memAllocate(p *planner) []Slot {
	const longestVtable = 128
	classes := []string{"EpsilonHeap"}
	for _, c := range collectors {
		classes = append(classes, c.heaps...)
	}
	var known []mem.Address
	for _, class := range classes {
		if name := class + "::mem_allocate(unsigned long, bool*)"; p.HasSymbol(name) {
			known = append(known, p.Symbol(name))
		}
	}
	// The words past this vtable's end may be another heap's, so the first match counts.
	vtable := p.Word(p.jvm.heap)
	functions := p.Words(vtable, longestVtable)
	i := slices.IndexFunc(functions, func(function mem.Address) bool { return slices.Contains(known, function) })
	if !p.Check(i >= 0, "the heap's vtable holds no known mem_allocate, %w", ErrPatched) {
		return nil
	}
	return []Slot{{Name: fmt.Sprintf("the heap's vtable [%d]", i), Address: vtable + mem.Address(i)*mem.WordSize, Original: functions[i]}}
}
