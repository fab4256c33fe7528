package hook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/vmvars"
)

// Plan is what the engine would patch in one JVM.
type Plan struct {
	Version   jvmversion.Version
	Collector string
	Slots     []Slot // in the order of patching

	collector *collector
	layout    oop.Layout
	jvm       addresses
	heap      heapState
}

// addresses is what every collector's hooks use of the JVM.
type addresses struct {
	heap, cause               mem.Address
	used, capacity, causeName mem.Address // functions
	join, leave, suspendAll   mem.Address // the suspendible thread set
	tracers                   [kinds][2]mem.Address
	cycleFlag                 mem.Address // if not 0, a flag without which no cycle can be asked for
	maxHeap, nearlyFull       uint64
	exitsOnExhaustion         bool
}

// planner is a Plan in the making.
type planner struct {
	*vmvars.Query
	*Plan
	vm           *vmvars.VM
	heapClasses  []string      // the heap's class, and then those that it inherits from
	klassVtables []mem.Address // the archive's copies
}

// NewPlan resolves the tables for a JVM that has finished starting. It only reads, so the JVM can
// be another process.
func NewPlan(vm *vmvars.VM) (*Plan, error) {
	p, err := newPlanner(vm)
	if err != nil {
		return nil, err
	}
	if err := p.chooseCollector(); err != nil {
		return nil, err
	}
	p.layout = oop.ReadLayout(p.Query, p.Version)
	p.readAddresses()
	if p.collector.locate != nil {
		p.collector.locate(p)
	}
	p.resolve(slices.Concat(p.collector.rows, []row{traceHeap}))
	if !p.Check(len(p.Slots) <= collectorSlots, "the plan has %d slots, which is too many", len(p.Slots)) {
		return nil, fmt.Errorf("JDK %s with %s: %w; use the latest OpenJDK update of this release, or a newer heaptap",
			p.Version, p.Collector, p.Err())
	}
	return p.Plan, nil
}

// newPlanner refuses a JVM that is still starting, or whose release has no tables.
func newPlanner(vm *vmvars.VM) (*planner, error) {
	p := &planner{Query: vm.Query(), Plan: &Plan{}, vm: vm}
	release := p.CString(p.Word(p.Field("Abstract_VM_Version::_s_vm_release")))
	p.jvm.heap = p.Word(p.Field("Universe::_collectedHeap"))
	if !p.Check(p.jvm.heap != 0, "the JVM has no heap yet; try again once it has started") {
		return nil, p.Err()
	}
	var err error
	if p.Version, err = jvmversion.Parse(release); err != nil {
		return nil, err
	}
	if !since(8).Contains(p.Version) {
		return nil, fmt.Errorf("there are hook tables for JDK 8 to %d, and this is %s; use one of those, or a newer heaptap", newestJDK, release)
	}
	return p, nil
}

// resolve adds the slots of the rows that apply to this JVM.
func (p *planner) resolve(rows []row) {
	for _, r := range rows {
		if !r.jdks.Contains(p.Version) {
			continue
		}
		for _, slot := range r.site(p) {
			slot.row = r
			p.Slots = append(p.Slots, slot)
		}
	}
}

// chooseCollector goes by the class of the heap, which cannot disagree with what the JVM runs.
func (p *planner) chooseCollector() error {
	for _, refusal := range refusals {
		if p.Enabled(refusal.flag) {
			return errors.New(refusal.reason)
		}
	}
	heapVtable, known := p.Word(p.jvm.heap), ""
	for _, c := range collectors {
		class := slices.IndexFunc(c.heaps, func(class string) bool {
			return p.HasVtable(class) && p.Vtable(class) == heapVtable
		})
		flag, off := strings.CutPrefix(c.flag, "-")
		if class < 0 || flag != "" && p.Enabled(flag) == off {
			continue
		}
		known = c.name
		if slices.ContainsFunc(c.jdks, func(r jvmversion.Range) bool { return r.Contains(p.Version) }) {
			p.collector, p.Collector, p.heapClasses = c, c.name, c.heaps[class:]
			return p.Err()
		}
	}
	if known != "" {
		return fmt.Errorf("there is no hook table for %s on JDK %d; use another collector or JDK", known, p.Version.Feature)
	}
	return errors.Join(p.Err(), errors.New("the heap's vtable matches no known collector; use Serial, Parallel, G1, ZGC or Shenandoah"))
}

// heapFunction lists the names that a method of the heap can have, the most specific first.
func (p *planner) heapFunction(name string) (names []string) {
	for _, class := range slices.Concat(p.heapClasses, []string{"CollectedHeap"}) {
		names = append(names, class+"::"+name)
	}
	return names
}

func (p *planner) readAddresses() {
	// VMStructs lacks the cause. It follows the counts of all collections and of full ones.
	const causeAfterCount = 8
	j := &p.jvm
	j.cause = j.heap + p.Field("CollectedHeap::_total_collections") + causeAfterCount
	p.Check(p.Int(j.cause) < maxCauses, "the GC cause is not where it should be")
	j.causeName = p.Symbol("GCCause::to_string")
	j.used, j.capacity = p.Symbol(p.heapFunction("used")...), p.Symbol(p.heapFunction("capacity")...)
	j.maxHeap = uint64(p.Word(p.Flag("MaxHeapSize")))
	j.nearlyFull = j.maxHeap / 100 * cmp.Or(p.collector.nearlyFull, 80)
	j.exitsOnExhaustion = p.Enabled("ExitOnOutOfMemoryError") || p.Enabled("CrashOnOutOfMemoryError")
	for kind := range kinds {
		for i, class := range p.collector.tracers[kind] {
			if i == 0 || p.HasVtable(class) {
				j.tracers[kind][i] = p.Vtable(class)
			}
		}
	}
	if len(p.collector.tracers[Concurrent]) > 0 {
		j.join, j.leave = p.Symbol("SuspendibleThreadSet::join"), p.Symbol("SuspendibleThreadSet::leave")
		j.suspendAll = p.Symbol("SuspendibleThreadSet::_suspend_all")
	}
}

// reserved returns the bounds of the heap's address range.
func (p *planner) reserved() (start, words mem.Address) {
	region := p.jvm.heap + p.Field("CollectedHeap::_reserved")
	return p.Word(region + p.Field("MemRegion::_start")), p.Word(region + p.Field("MemRegion::_word_size"))
}

var checkNames = [...]string{unchecked: "none", headerMark: "header mark", markBitmap: "mark bitmap"}

// String lists the slots.
func (p *Plan) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "JDK %s, %s: %d slots\n", p.Version, p.Collector, len(p.Slots))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "  SLOT\tLIVENESS CHECK\tPURPOSE")
	for _, slot := range p.Slots {
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%s\n", slot.Name, checkNames[slot.check], slot.purpose)
	}
	if p.heap.g1.cycles.freeRatio != 0 {
		_, _ = fmt.Fprintln(table, "  flag MaxHeapFreeRatio\tnone\tkeep the heap's size, only during a cycle of our own")
	}
	_ = table.Flush()
	return text.String()
}
