package census

import (
	"sync/atomic"

	"github.com/heaptap/heaptap/agent/internal/heapspace"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/oop"
	"github.com/heaptap/heaptap/snapshot"
)

// A message is a run of words: a classRow for each live class, each followed by the parts that its
// flags announce, with runs of fields in between; then a row with endOfClasses, and then edges to its
// end. A text is its length and its bytes, padded to a word.

type classRow struct {
	index, flags   uint32
	objects, bytes uint64
	// scale makes the sampled instances stand for exactly those that were not read for certain.
	scale float64
}

const (
	withName     = 1 << iota // its name, its loader's class and id, and its module's name and version
	partlyRead               // some of its instances, or of their elements, were not read
	fieldsFollow             // the row is of no class: a fieldRow and a name for each of some fields follow, then an empty fieldRow
	endOfClasses
)

// fieldRow is a reference field of a class whose row has come: its offset, these flags and the class's index.
type fieldRow uint64

const (
	isStatic fieldRow = 1 << (32 + iota)
	isInherited
	newOwner // the declaring class and its loader's class come before the name; otherwise they are the last such

	fieldClassShift = 40
)

// maxBacklog is how many messages can wait for the decoder, and maxBacklogBytes how large they can
// be together. Beyond that, snapshots are dropped.
const maxBacklog, maxBacklogBytes = 256, 64 << 20

type message struct {
	pass         atomic.Uint64 // 0 while the GC's side owns it
	refs         snapshot.RefsMode
	tooManyEdges bool
	arrays       heapspace.Arrays
	buffer       buffer
	length       mem.Address
}

// mailbox passes messages from the GC thread that ends a pass to the decoder.
type mailbox struct {
	messages  [maxBacklog]message
	waiting   atomic.Int64  // bytes
	published atomic.Uint64 // counts the messages
	writing   uint32

	// How far finish has got.
	class, table uint32
	edge         uintptr
}

var outbox mailbox

//go:nosplit
func (b *mailbox) start() { b.class, b.table, b.edge, b.writing = 0, 0, 0, maxBacklog }

//go:nosplit
func (b *mailbox) claim() bool {
	for i := range b.messages {
		if m := &b.messages[i]; m.pass.Load() == 0 && b.waiting.Load() < maxBacklogBytes {
			b.writing, m.length = uint32(i), 0
			m.refs, m.tooManyEdges = current.refs, current.tooManyEdges.Load()
			m.arrays = takeArrays()
			return true
		}
	}
	return false
}

//go:nosplit
func (b *mailbox) publish() {
	m := &b.messages[b.writing%maxBacklog]
	b.waiting.Add(int64(m.length))
	b.published.Add(1)
	m.pass.Store(current.number)
}

// extend adds size bytes to the message and returns them, or 0 if the pass has failed.
//
//go:nosplit
func (m *message) extend(size mem.Address) mem.Address {
	if !m.buffer.reserve(m.length + size) {
		current.failed.Store(true)
		return 0
	}
	m.length += size
	return m.buffer.base + m.length - size
}

//go:nosplit
func (m *message) word(value uint64) {
	if at := m.extend(mem.WordSize); at != 0 {
		*mem.At[uint64](at) = value
	}
}

//go:nosplit
func (m *message) text(text string) {
	m.word(uint64(len(text)))
	if at := m.extend(padded(mem.Address(len(text)))); at != 0 {
		mem.CopyText(at, text)
	}
}

//go:nosplit
func padded(size mem.Address) mem.Address { return (size + mem.WordSize - 1) &^ (mem.WordSize - 1) }

//go:nosplit
func (m *message) row(row classRow) {
	if at := m.extend(mem.SizeOf[classRow]()); at != 0 {
		*mem.At[classRow](at) = row
	}
}

//go:nosplit
func (m *message) edge(e *edge) {
	if m.tooManyEdges || !e.resolve() {
		return
	}
	if at := m.extend(mem.SizeOf[edge]()); at != 0 {
		*mem.At[edge](at) = *e
	}
}

// finish writes the next part of the message, and leaves the tables empty for the next pass.
//
//go:nosplit
func finish() (done bool) {
	const edgesAtOnce = 8192
	b := &outbox
	if current.failed.Load() || b.writing == maxBacklog && !b.claim() {
		current.failed.Store(true)
		return true
	}
	m := &b.messages[b.writing%maxBacklog]
	if b.class <= classes.limit {
		end := min(b.class+oop.BatchSize, classes.limit)
		classesIndirect(m, b.class, end)
		b.class = end
		if b.class == classes.limit {
			m.row(classRow{flags: endOfClasses})
			classes.freeOutgrown()
			quota.chooseLevel()
			b.class++
		}
		return false
	}
	table := &spill.table
	switch threads := workerCount.Load(); {
	case b.table < threads:
		w := &workers[b.table%hook.MaxWorkers]
		table, w.search.cost, w.array = &w.edges, cost{}, 0
	case b.table == threads:
		table = &spill.log
	}
	for end := min(b.edge+edgesAtOnce, table.size); b.edge < end && table.count > 0; b.edge++ {
		if e := table.at(b.edge); e.ends != 0 {
			m.edge(e)
			*e = edge{}
			table.count--
		}
	}
	if table.count == 0 {
		if table == &spill.table {
			table.free() // it can be very large
		}
		b.table, b.edge = b.table+1, 0
	}
	return table == &spill.table && table.count == 0
}
