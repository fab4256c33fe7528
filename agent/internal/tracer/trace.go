package tracer

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/runtimefree"
)

// outcome is how a trace ended.
type outcome uint32

const (
	running outcome = iota
	finished
	cancelled
	timedOut
	stalled
	noMemory
	tooManyClasses
	badReference
	collectorBusy
	forkRefused
	childDeadlocked
	childDied
	memoryLow
	writeFailed
)

// tracing is the state of one trace. It heads the workspace, outside Go's heap.
type tracing struct {
	// A goroutine sets these before the safepoint.
	shared      mem.Address // a ring
	workers     mem.Address
	workerCount mem.Address
	marks       marks
	limit       time.Duration // on the pause
	child       childSetup
	pthreads    pthreads
	ownJNIEnv   mem.Address

	// It reads these afterwards.
	left  atomic.Bool // the VM thread has done its part
	pause time.Duration
	pid   int // of the child, or an error's number negated

	deadline int64
	inChild  bool
	writing  atomic.Bool // marking has ended
	nextUnit atomic.Uint64
	segments atomic.Uint32
	classes  classTable
	_        [64]byte
	queue    queue

	// These are the VM thread's.
	sink                                                   sink
	omitted                                                mem.Address // the object of the agent's own thread
	tailFrom                                               mem.Address
	described                                              uint32 // classes in the catalog
	named                                                  namedFields
	slotClosure, klassClosure, loaderClosure, frameClosure closure
	recentMethods                                          [1024]mem.Address
	frameStream                                            [32 << 10]byte // a StackFrameStream, which takes about 5 KB
	catalog                                                stream
}

// active is the address of the tracing that the VM thread is running.
var active atomic.Uintptr

//go:nosplit
func current() *tracing { return mem.At[tracing](mem.Address(active.Load())) }

//go:nosplit
func (t *tracing) worker(i mem.Address) *worker { return mem.Index[worker](t.workers, i) }

//go:nosplit
func (t *tracing) ring() *ring { return mem.At[ring](t.shared) }

//go:nosplit
func (t *tracing) stop(why outcome) { t.ring().stop(why) }

//go:nosplit
func (t *tracing) isRunning() bool { return t.ring().result() == running }

// hasStopped also looks at the clock, so it is slower than isRunning.
//
//go:nosplit
func (t *tracing) hasStopped() bool {
	if mem.Monotonic.Now() > t.deadline {
		t.stop(timedOut)
	}
	return !t.isRunning()
}

// idle waits a moment for another thread.
//
//go:nosplit
func idle() {
	pause := unix.Timespec{Nsec: 50_000}
	mem.Syscall(unix.SYS_NANOSLEEP, mem.Of(&pause), 0, 0, 0, 0)
}

var runIndirect = runtimefree.Indirect((*tracing).run)

// run is the VM thread's work at the safepoint.
//
//go:nosplit
func (t *tracing) run() {
	start := mem.Monotonic.Now()
	active.Store(uintptr(mem.Of(t)))
	t.deadline, t.marks.start = start+int64(t.limit), jvm.heap.first()
	t.worker(0).output.nextSegment(t)
	switch {
	case jvm.heap.isMoving():
		t.stop(collectorBusy)
	case t.child.wanted:
		forkIndirect(t)
	default:
		t.startHelpers()
		markRootsIndirect(t)
		markAndWriteIndirect(t)
	}
	t.pause = time.Duration(mem.Monotonic.Now() - start)
	t.left.Store(true)
}

var markAndWriteIndirect = runtimefree.Indirect((*tracing).markAndWrite)

//go:nosplit
func (t *tracing) markAndWrite() {
	t.markAll()
	if t.omitted != 0 {
		*t.marks.word(t.omitted - t.marks.start) &^= markBit(t.omitted - t.marks.start)
	}
	t.catalog.flush(t)
	t.writing.Store(true)
	writeAllIndirect(t.worker(0), t)
	for i := mem.Address(1); i < t.workerCount; i++ {
		if thread := t.worker(i).thread; thread != 0 {
			mem.Call(t.pthreads.join, thread, 0, 0)
		}
	}
	t.queue.specials.Free()
	t.stop(finished)
}

// pthreads is the C library's functions.
type pthreads struct{ create, join mem.Address }

// startHelpers starts the other workers. One that the system refuses is done without.
//
//go:nosplit
func (t *tracing) startHelpers() {
	// A fault must still reach the JVM's handler, which writes its report.
	const faults = 1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGILL-1) | 1<<(unix.SIGFPE-1)
	const ofTheCLibrary = 1<<31 | 1<<32
	saved := setSignalMask(^uint64(faults | ofTheCLibrary))
	for i := mem.Address(1); i < t.workerCount; i++ {
		w := t.worker(i)
		if int32(mem.Call5(t.pthreads.create, mem.Of(&w.thread), 0, jvm.closures.entry, w.entry.as(runHelper, mem.Of(w)), 0)) != 0 {
			w.thread = 0
		}
	}
	setSignalMask(saved)
}

//go:nosplit
func setSignalMask(blocked uint64) (before uint64) {
	mem.Syscall(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, mem.Of(&blocked), mem.Of(&before), mem.WordSize, 0)
	return before
}

// help is the life of a worker other than the VM thread. It never calls HotSpot.
//
//go:nosplit
func (w *worker) help() {
	t := current()
	for !t.writing.Load() {
		if !t.isRunning() || !w.work(t) {
			idle()
		}
	}
	writeAllIndirect(w, t)
}
