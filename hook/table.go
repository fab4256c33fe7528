package hook

import (
	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/jvmversion"
)

// newestJDK is the last release that the tables have been checked on. Nothing newer is patched.
const newestJDK = 25

func jdk(from, to int) jvmversion.Range { return jvmversion.Range{From: from, To: to} }

func since(from int) jvmversion.Range { return jdk(from, newestJDK) }

// collector is one collector's tables, and the code that they need.
type collector struct {
	name string
	jdks []jvmversion.Range
	// heaps is the classes that its CollectedHeap can have, each before its superclass.
	heaps []string
	// flag, if not empty, must be on (or with a leading "-", off).
	flag string
	// tracers names the GCTracer classes of each kind of collection. Any other is young.
	tracers map[Kind][]string
	rows    []row

	// nearlyFull, if not 0, is the percentage of the heap in use from which it can run out. Otherwise it is 80.
	nearlyFull uint64

	// stallsWhenFull is set where threads that find no memory wait for the cycle. Elsewhere they start a full GC.
	stallsWhenFull bool

	// locate fills in the collector's part of the plan's heapState.
	locate func(*planner)
	// begin runs at the start of each collection that is not young, and offers its scan. Its pass
	// has begun by then, unless beginsLate leaves that to a row's action.
	begin      func(*Engine, Kind)
	beginsLate bool
	// beforeYoung runs at the start of each young collection that falls inside a cycle's pass, and
	// afterYoung at the end of every one.
	beforeYoung, afterYoung func(*Engine)
	// scanUnit visits one unit of the heap, and returns false if it could not.
	scanUnit func(e *Engine, w *Worker, unit mem.Address) bool
	// requestCycle asks for a concurrent cycle that has no side effects, where there is one.
	requestCycle func(e *Engine, force func() error) error
}

var collectors = []*collector{
	serial, markSweep, parallel, g1, singleZ("Z", jdk(17, 20)), singleZ("X", jdk(21, 23)), generationalZ, shenandoah,
}

// refusals names the collectors that are left alone, by their flags.
var refusals = []struct{ flag, reason string }{
	{"UseConcMarkSweepGC", "CMS marks only the old generation, so its counts cannot be exact; use G1 or Parallel"},
	{"UseEpsilonGC", "Epsilon never collects; use another collector"},
}

// liveness is the check that a trampoline makes before it passes an object on.
type liveness uint8

const (
	unchecked  liveness = iota // the collector brings only live objects here
	headerMark                 // mark & lock_mask_in_place == marked_value
	markBitmap                 // the slot starts a scan of the collector's bitmap
)

// arming is when a slot's action runs. At other times its trampoline only passes the call on.
type arming uint8

const (
	always            arming = iota
	inConcurrentStart        // G1's young pause that starts a cycle
	inPass                   // plus the Kind of the pass
)

//go:nosplit
func during(kind Kind) arming { return inPass + arming(kind) }

// action is what happens at a slot, before the function that it replaced.
type action = func(*Engine, *asm.Frame)

// row is one hook: which slots, and what happens there.
type row struct {
	// jdks limits the row to the releases that behave as it assumes. What only has another name in
	// some builds is chosen by the symbols that are there, with firstOf.
	jdks    jvmversion.Range
	purpose string
	site    site
	action  action
	check   liveness
	armed   arming

	// These are for slots that get an object.
	object         uintptr // which argument it is
	unlessElements bool    // a pass that wants elements scans the bitmap instead
	onlyCounts     bool    // fields cannot be followed here, so any pass that wants more than counts scans the bitmap
	alwaysInGo     bool    // the action decides which objects count
	bounded        bool    // an object comes once for each region that it crosses
}

// objects is a row for a slot whose second argument is a live object.
func objects(jdks jvmversion.Range, purpose string, kind Kind, check liveness, at site) row {
	return row{jdks: jdks, purpose: purpose, site: at, action: (*Engine).onObject, check: check, object: 1, armed: during(kind)}
}

// scanAt is a row for a slot at the end of marking, whose action scans the bitmap.
func scanAt(jdks jvmversion.Range, purpose string, action action, at site) row {
	return row{jdks: jdks, purpose: purpose, site: at, action: action, check: markBitmap}
}

// traceHeap is the row that every collector has. It is patched last, since it starts the passes.
var traceHeap = row{purpose: "start and end of each collection", site: heapMethod("trace_heap"), action: (*Engine).onTraceHeap}

var stopAtExit = row{purpose: "give up the scan at exit", site: heapMethod("stop"), action: (*Engine).onStop}
