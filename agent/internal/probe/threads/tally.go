package threads

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/snapshot"
)

// Other names the row that holds what did not get one of its own.
const Other = "(other)"

const maxPatterns, maxMonitorClasses = 256, 1024

// threadTally counts live threads by the pattern of the name that each started with.
type threadTally struct {
	patterns map[int]string // by the kernel's id
	pruneAt  int
}

func newThreadTally() *threadTally { return &threadTally{patterns: map[int]string{}} }

// Receive takes a thread's Begin.
func (t *threadTally) Receive(r *queue.Record) { t.Add(int(r.ID), string(r.Name)) }

// Add notes a thread of this process.
func (t *threadTally) Add(id int, name string) {
	const leastPrune = 1024
	t.patterns[id] = queue.ThreadPattern([]byte(name))
	if len(t.patterns) > t.pruneAt {
		t.prune()
		t.pruneAt = leastPrune + 2*len(t.patterns)
	}
}

// prune forgets the threads that have ended. Signal 0 is not sent: it only asks whether one exists.
func (t *threadTally) prune() {
	pid := os.Getpid()
	maps.DeleteFunc(t.patterns, func(id int, _ string) bool { return unix.Tgkill(pid, id, 0) != nil })
}

// Fill sets the live threads, the commonest pattern first.
func (t *threadTally) Fill(p *snapshot.Process) {
	t.prune()
	p.ThreadsLive = uint64(len(t.patterns))
	counts := map[string]uint64{}
	for _, pattern := range t.patterns {
		counts[pattern]++
	}
	rows := make([]snapshot.ThreadCount, 0, len(counts))
	for pattern, live := range counts {
		rows = append(rows, snapshot.ThreadCount{Pattern: pattern, Live: live})
	}
	slices.SortFunc(rows, func(a, b snapshot.ThreadCount) int {
		return cmp.Or(cmp.Compare(b.Live, a.Live), cmp.Compare(a.Pattern, b.Pattern))
	})
	if len(rows) > maxPatterns {
		other := snapshot.ThreadCount{Pattern: Other}
		for _, row := range rows[maxPatterns:] {
			other.Live += row.Live
		}
		rows = append(rows[:maxPatterns], other)
	}
	p.Threads = rows
}

// monitorTally sums the waits for contended monitors by class.
type monitorTally map[string]snapshot.MonitorWait

// Receive takes a Wait.
func (m monitorTally) Receive(r *queue.Record) {
	class := queue.ClassName(r.Class)
	if _, known := m[class]; !known && len(m) >= maxMonitorClasses {
		class = Other
	}
	row := m[class]
	m[class] = snapshot.MonitorWait{Class: class, Count: row.Count + 1, Wait: row.Wait + time.Duration(r.Amount)}
}

// Fill sets the monitors, the longest wait first.
func (m monitorTally) Fill(p *snapshot.Process) {
	p.Monitors = slices.SortedFunc(maps.Values(m), func(a, b snapshot.MonitorWait) int {
		return cmp.Or(cmp.Compare(b.Wait, a.Wait), cmp.Compare(a.Class, b.Class))
	})
}
