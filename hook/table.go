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

	// locate finds what the walker needs, and returns what makes that the walker's.
	locate func(p *planner) (commit func())
	// begin runs at the start of each collection that is not young, and offers its walk. Its pass
	// has begun by then, unless beginsLate leaves that to a row's action.
	begin      func(Kind)
	beginsLate bool
	// young runs at the start of each young collection that falls inside a cycle's pass.
	young func()
	// walk visits one unit of the heap, and returns false if it could not.
	walk func(w *Worker, unit mem.Address) bool
	// cycle is how to ask for a concurrent cycle that has no side effects, where there is one.
	cycle cycleRequest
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
	markBitmap                 // the slot starts a walk of the collector's bitmap
)

// row is one hook: which slots, on which JDKs, and what happens there.
type row struct {
	jdks    jvmversion.Range
	purpose string
	site    site
	action  func(*asm.Frame)
	check   liveness

	// These are for slots that get an object.
	object     uintptr // which argument it is
	during     Kind    // the slot is armed only in passes of this kind
	blind      bool    // a pass that wants elements gets a walk instead
	alwaysInGo bool    // the action decides which objects count
	bounded    bool    // an object comes once for each region that it crosses
}

// objects is a row for a slot whose second argument is a live object.
func objects(jdks jvmversion.Range, purpose string, during Kind, check liveness, at site) row {
	return row{jdks: jdks, purpose: purpose, site: at, action: onObject, check: check, object: 1, during: during}
}

// walkAt is a row for a slot at the end of marking, whose action walks the bitmap.
func walkAt(jdks jvmversion.Range, purpose string, action func(*asm.Frame), at site) row {
	return row{jdks: jdks, purpose: purpose, site: at, action: action, check: markBitmap}
}

// brackets is the row that every collector has. It is patched last, since it starts the passes.
var brackets = row{purpose: "start and end of each collection", site: heapMethod("trace_heap"), action: onTraceHeap}

var stopAtExit = row{purpose: "give up the walk at exit", site: heapMethod("stop"), action: onStop}
