package hook

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/asm"
	"github.com/heaptap/heaptap/internal/mem"
)

// fakeJVM drives an engine as HotSpot would. Its heap has two units, and no objects.
type fakeJVM struct {
	*Engine
	t      *testing.T
	events []string
	// duringUnit, if not nil, is what happens while a worker is in the heap's first unit.
	duringUnit func()
}

const fakeHeapUsed = 90

func newFakeJVM(t *testing.T) *fakeJVM {
	// Every function of libjvm returns its argument. So the heap's address is also its use.
	returnsArgument := map[string][]byte{"amd64": {0x48, 0x89, 0xf8, 0xc3}, "arm64": {0xc0, 0x03, 0x5f, 0xd6}}
	function := page(t, returnsArgument[runtime.GOARCH], unix.PROT_READ|unix.PROT_EXEC)
	// The name of every cause is this page's first byte, an empty text.
	zeros := page(t, nil, unix.PROT_READ)
	returnsZeros := page(t, codeThatReturns(zeros), unix.PROT_READ|unix.PROT_EXEC)

	j := &fakeJVM{Engine: new(Engine), t: t}
	plan := &Plan{
		jvm: addresses{
			heap: fakeHeapUsed, maxHeap: 1000, cause: zeros, suspendAll: zeros,
			used: function, capacity: function, join: function, leave: function, causeName: returnsZeros,
		},
		collector: &collector{
			begin: func(e *Engine, kind Kind) { e.offerScan(2, kind == Concurrent) },
			scanUnit: func(_ *Engine, _ *Worker, unit mem.Address) bool {
				if j.events = append(j.events, "unit"); unit == 0 && j.duringUnit != nil {
					j.duringUnit()
				}
				return true
			},
		},
	}
	plan.jvm.tracers = [kinds][2]mem.Address{Full: {mem.Address(Full)}, Concurrent: {mem.Address(Concurrent)}}
	visitor := Visitor{
		Begin:  func(p *Pass) { j.events = append(j.events, fmt.Sprint("begin", p.Number)) },
		Finish: func() bool { j.events = append(j.events, "finish"); return true },
		End: func(complete bool) {
			j.events = append(j.events, map[bool]string{true: "complete", false: "incomplete"}[complete])
		},
	}
	if err := j.configure(plan, []Visitor{visitor}); err != nil {
		t.Fatal(err)
	}
	j.apply()
	return j
}

func codeThatReturns(value mem.Address) []byte {
	code := map[string][]byte{
		"amd64": {0x48, 0x8b, 0x05, 0x01, 0, 0, 0, 0xc3},          // MOVQ 1(PC), AX; RET
		"arm64": {0x40, 0x00, 0x00, 0x58, 0xc0, 0x03, 0x5f, 0xd6}, // MOVD 8(PC), R0; RET
	}
	return binary.LittleEndian.AppendUint64(code[runtime.GOARCH], uint64(value))
}

func (j *fakeJVM) apply() {
	if err := j.Apply(); err != nil {
		j.t.Fatal(err)
	}
}

func (j *fakeJVM) restore() {
	idle, err := j.Restore()
	if j.events = append(j.events, fmt.Sprint("idle=", idle)); err != nil {
		j.t.Fatal(err)
	}
}

// tracers stands for the GCTracer of each kind, whose first word is its vtable.
var tracers = [kinds]mem.Address{Young: 100, Full: mem.Address(Full), Concurrent: mem.Address(Concurrent)}

func (j *fakeJVM) traceHeap(kind Kind, when uintptr) {
	j.onTraceHeap(&asm.Frame{Args: [6]uintptr{1: when, 2: uintptr(mem.Of(&tracers[kind]))}})
}

func (j *fakeJVM) start(kind Kind) { j.traceHeap(kind, 0) }
func (j *fakeJVM) work(kind Kind)  { j.joinScan(kind, kind == Concurrent) }
func (j *fakeJVM) end(kind Kind)   { j.traceHeap(kind, 1) }

func (j *fakeJVM) collect(kind Kind) {
	j.start(kind)
	j.work(kind)
	j.end(kind)
}

func (j *fakeJVM) drained() (collections []string) {
	j.Drain(func(c *Collection) {
		text := fmt.Sprint([]string{"young", "full", "cycle"}[c.Kind], c.Pass)
		if c.Abandoned {
			text += "-abandoned"
		}
		collections = append(collections, text)
	})
	return collections
}

func TestStatesOfAPass(t *testing.T) {
	for _, test := range []struct {
		name                string
		run                 func(*fakeJVM)
		events, collections string
	}{
		{"a young collection has none", func(j *fakeJVM) { j.collect(Young) }, "", "young0"},
		{"a full collection", func(j *fakeJVM) { j.collect(Full) }, "begin1 unit unit finish complete", "full1"},
		{"a cycle", func(j *fakeJVM) { j.collect(Concurrent) }, "begin1 unit unit finish complete", "cycle1"},
		{"a young collection inside a cycle", func(j *fakeJVM) {
			j.duringUnit = func() { j.start(Young); j.end(Young) }
			j.collect(Concurrent)
		}, "begin1 unit unit finish complete", "young0 cycle1"},
		{"a cycle that is undone", func(j *fakeJVM) { j.start(Concurrent); j.end(Concurrent) }, "begin1 incomplete", "cycle0"},
		{"a full collection whose scan never ran", func(j *fakeJVM) { j.start(Full); j.end(Full) }, "begin1 incomplete", "full0-abandoned"},
		{"a full collection aborts a cycle", func(j *fakeJVM) {
			j.start(Concurrent)
			j.collect(Full)
			j.work(Concurrent)
			j.end(Concurrent)
		}, "begin1 incomplete begin2 unit unit finish complete", "full2 cycle0-abandoned"},
		{"a cycle starts during a full collection", func(j *fakeJVM) {
			j.start(Full)
			j.start(Concurrent)
			j.work(Full)
			j.end(Full)
			j.end(Concurrent)
		}, "begin1 unit unit finish complete", "full1 cycle0"},
		{"the JVM exits during a scan", func(j *fakeJVM) {
			j.duringUnit = func() { j.onStop(nil) }
			j.collect(Concurrent)
		}, "begin1 unit incomplete", "cycle0-abandoned"},
		{"the JVM exits after a scan", func(j *fakeJVM) {
			j.start(Concurrent)
			j.work(Concurrent)
			j.onStop(nil)
		}, "begin1 unit unit finish complete", "cycle1"},
		{"the hooks are restored during a scan", func(j *fakeJVM) {
			j.duringUnit = j.restore
			j.collect(Concurrent)
		}, "begin1 unit idle=false incomplete", ""},
		{"the hooks come back during a collection", func(j *fakeJVM) {
			j.restore()
			j.start(Full)
			j.apply()
			j.work(Full)
			j.end(Full)
			j.collect(Full)
		}, "idle=true begin1 unit unit finish complete", "full1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			runtime.LockOSThread() // a worker is a thread
			defer runtime.UnlockOSThread()
			j := newFakeJVM(t)
			test.run(j)
			if got := strings.Join(j.events, " "); got != test.events {
				t.Errorf("the visitor saw %q, want %q", got, test.events)
			}
			if got := strings.Join(j.drained(), " "); got != test.collections {
				t.Errorf("the collections are %q, want %q", got, test.collections)
			}
			if j.pass.open {
				t.Error("a pass is still open")
			}
		})
	}
}

func TestOnlyACollectionThatMayBeTheLastAwaitsTheReader(t *testing.T) {
	for _, test := range []struct {
		exits      bool
		nearlyFull uint64
		kind       Kind
		awaited    uint64
	}{
		{true, fakeHeapUsed - 1, Full, 1},
		{true, fakeHeapUsed - 1, Young, 0},
		{true, fakeHeapUsed, Full, 0},
		{false, fakeHeapUsed - 1, Full, 0},
	} {
		j := newFakeJVM(t)
		j.jvm.exitsOnExhaustion, j.jvm.nearlyFull = test.exits, test.nearlyFull
		j.start(test.kind)
		j.work(test.kind)
		if awaited := j.endCollection(test.kind); awaited != test.awaited {
			t.Errorf("%+v: it awaits position %d", test, awaited)
		}
	}
}

// A waiting thread spins, so its CPU time bounds the wait however busy the machine is.
func TestACollectionAwaitsAnAbsentReaderOnce(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	j := newFakeJVM(t)
	j.jvm.exitsOnExhaustion = true
	started, cpu := time.Now(), mem.ThreadCPU.Now()
	j.collect(Full)
	waited, spun := time.Since(started), time.Duration(mem.ThreadCPU.Now()-cpu)
	if waited < longestWaitForReader || spun > longestWaitForReader*3/2 {
		t.Errorf("it waited %v, and spun for %v", waited, spun)
	}
}

func TestAFullQueueDropsAndCounts(t *testing.T) {
	j := newFakeJVM(t)
	for range queueSize + 3 {
		j.collect(Young)
	}
	if _, dropped := j.Cost(); dropped != 3 || !slices.Equal(j.drained(), slices.Repeat([]string{"young0"}, queueSize)) {
		t.Errorf("%d were dropped", dropped)
	}
}
