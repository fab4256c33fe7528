package ownership

import (
	"math"

	"github.com/heaptap/heaptap/internal/mem"
)

// A head is an object that entered a path through a named step. Knowing how much hangs from each
// tells one huge list from many small ones in the same field.
type headID uint32

// A claimed object has these flags beside its head.
const (
	entered headID = 1 << 31 // it came through its path's last step, and not from an array
	folded  headID = 1 << 30 // the way to it has named steps that its path lacks
	flags          = entered | folded
)

type head struct {
	parent headID // the head of the named step before
	words  uint32 // of 8 bytes; it saturates
}

// headLog has the heads in the order of their scanning, so each comes after its parent.
type headLog struct {
	heads   []head
	runs    []headRun
	threads map[headID]int32 // for the heads that stand for a thread: 1 + its index
}

// headRun says that the heads from first on, up to the next run, entered one path.
type headRun struct {
	first headID
	path  pathID
}

func newHeadLog(objects int) headLog {
	// Pages that are never written take no memory.
	return headLog{heads: mem.MakeHuge[head](objects + 1)[:1], runs: []headRun{{}}, threads: map[headID]int32{}}
}

func (l *headLog) add(parent headID, p pathID) headID {
	id := headID(len(l.heads))
	if id&flags != 0 {
		return parent
	}
	if l.runs[len(l.runs)-1].path != p {
		l.runs = append(l.runs, headRun{id, p})
	}
	l.heads = append(l.heads, head{parent: parent})
	return id
}

// addThread returns a head to hang a thread's roots from.
func (l *headLog) addThread(thread int) headID {
	id := l.add(0, noPath)
	l.threads[id] = int32(thread)
	return id
}

func (l *headLog) climb(h headID, steps uint8) headID {
	for range steps {
		h = l.heads[h].parent
	}
	return h
}

func (l *headLog) weigh(h headID, words uint64) {
	l.heads[h].words = uint32(min(uint64(l.heads[h].words)+words, math.MaxUint32))
}

// findLargest gives each path its largest head's bytes and thread.
func (l *headLog) findLargest(paths []path) {
	id := headID(len(l.heads) - 1)
	for i := len(l.runs) - 1; i >= 0; i-- {
		run := l.runs[i]
		for p := &paths[run.path]; id >= max(run.first, 1); id-- {
			words := uint64(l.heads[id].words)
			if l.weigh(l.heads[id].parent, words); 8*words >= p.largest {
				p.largest, p.example = 8*words, id
			}
		}
	}
	for p := range paths {
		h := paths[p].example
		for l.heads[h].parent != 0 {
			h = l.heads[h].parent
		}
		paths[p].thread = l.threads[h]
	}
}
