package census

import (
	"sync/atomic"
	"time"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
)

// On a real heap the references cost more than the count, and they say little that is new when they
// were read moments ago, or while nothing grows. So with refs=sampled, most such passes skip them.

const (
	// mostSkipped is how many passes in a row can go without.
	mostSkipped = snapshot.ReferencePeriod - 1
	// staleAfter is the age from which references are read again, if the heap is growing or that costs no pause.
	staleAfter = 10 * time.Second
	// staleShare is the growth, as one part in so many of the live bytes, after which they are read again.
	staleShare = 8
)

// referenceSchedule decides which passes read references.
type referenceSchedule struct {
	requests atomic.Int32 // snapshots that someone has asked for, and that are being taken
	// owed is how many of the next passes must read them. The decoder raises it.
	owed     atomic.Int32
	skipped  uint32
	lastRead int64 // by the monotonic clock
}

var schedule referenceSchedule

// RequestReferences has every pass that begins before done is called read the references.
func RequestReferences() (done func()) {
	schedule.requests.Add(1)
	return func() { schedule.requests.Add(-1) }
}

//go:nosplit
func (s *referenceSchedule) restart() { s.owed.Store(snapshot.TrendSnapshots) }

// owe has at least so many of the next passes read references.
func (s *referenceSchedule) owe(passes int32) {
	for owed := s.owed.Load(); owed < passes && !s.owed.CompareAndSwap(owed, passes); {
		owed = s.owed.Load()
	}
}

//go:nosplit
func (s *referenceSchedule) maySkip(isConcurrent bool) bool {
	isStale := (isConcurrent || heapIsGrowing.Load()) && mem.Monotonic.Now()-s.lastRead >= int64(staleAfter)
	return s.requests.Load() == 0 && s.owed.Load() == 0 && s.skipped < mostSkipped && !isStale
}

// notePass takes a pass that gave a snapshot.
//
//go:nosplit
func (s *referenceSchedule) notePass(skipped bool) {
	if skipped {
		s.skipped++
		return
	}
	s.skipped, s.lastRead = 0, mem.Monotonic.Now()
	if s.owed.Load() > 0 {
		s.owed.Add(-1)
	}
}

// rise follows one size from pass to pass, to tell growth from steadiness or mere rising and falling.
type rise struct {
	highest uint64
	base    uint64 // the highest when it was last not growing
	rises   uint32 // new highs since it was last not growing
	quiet   uint32 // passes since the last new high
}

// growthMemory is the number of passes for which a new high counts as growth.
const growthMemory = 8

// note takes the next size, which is a new high if it beats the last by more than margin.
func (r *rise) note(size, margin uint64) (isNewHigh bool) {
	if size > r.highest+margin {
		if r.rises == 0 {
			r.base = r.highest
		}
		r.highest, r.rises, r.quiet = size, r.rises+1, 0
		return true
	}
	if r.quiet++; r.quiet >= growthMemory {
		r.rises = 0
	}
	return false
}

// heapIsGrowing is set while the number of live objects keeps reaching new highs.
var heapIsGrowing atomic.Bool

// noteObjects takes a pass's live objects. If they have begun to grow, the next passes read references
// for as long as that goes on, up to snapshot.TrendSnapshots. A single bump costs only two.
func (d *Decoder) noteObjects(objects uint64) {
	const heapShare, fewestObjects, afterARise = 1024, 256, 2
	if d.isFirstPass() {
		d.objects.highest = objects
	} else if d.objects.note(objects, max(objects/heapShare, fewestObjects)) && d.objects.rises+afterARise <= snapshot.TrendSnapshots+1 {
		schedule.owe(afterARise)
	}
	heapIsGrowing.Store(d.objects.rises > 0)
}

// noteBytes takes a pass's live bytes, and has the next pass read references if the last are of a much smaller heap.
func (d *Decoder) noteBytes(bytes uint64, refs snapshot.RefsMode) {
	if refs != snapshot.RefsOff {
		d.bytesWhenRead = bytes
	} else if bytes > d.bytesWhenRead+d.bytesWhenRead/staleShare {
		schedule.owe(1)
	}
}

func (d *Decoder) isFirstPass() bool { return d.objects.highest == 0 }

// beginsToGrow takes a class's new size. Among thousands of classes some always reach a new high by
// chance, or creep up. So that counts only if it is by a wide step, or once three or more small ones add
// up to half of what `heaptap leaks` would report.
func (d *Decoder) beginsToGrow(class *decodedClass, row *classRow) bool {
	const stepShare, stepObjects = 8, 16
	const smallSteps, sumObjects, sumBytes = 3, 50, 16 << 10
	growth := &class.growth
	if d.isFirstPass() {
		growth.highest = row.bytes
	}
	before := growth.highest
	if !growth.note(row.bytes, 0) {
		return false
	}
	size := row.bytes / row.objects
	if growth.rises == 1 {
		return row.bytes-before >= max(before/stepShare, stepObjects*size)
	}
	enough := growth.base + min(sumObjects*size, sumBytes)
	return growth.rises >= smallSteps && row.bytes >= enough && (growth.rises == smallSteps || before < enough)
}
