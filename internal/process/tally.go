// Package process measures the JVM outside its heap.
package process

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heaptap/heaptap/internal/capture"
	"github.com/heaptap/heaptap/snapshot"
)

// Other names the row that holds what did not get one of its own.
const Other = "(other)"

const maxPatterns, maxMonitorClasses = 256, 1024

// Threads counts live threads by the pattern of the name that each started with.
type Threads struct {
	patterns map[uint64]string // by thread
	live     map[string]uint64 // by pattern
	started  uint64
}

// NewThreads returns a count of no threads.
func NewThreads() *Threads {
	return &Threads{patterns: map[uint64]string{}, live: map[string]uint64{}}
}

// Receive takes a thread's Begin or End.
func (t *Threads) Receive(r *capture.Record) {
	if r.Kind == capture.Begin {
		pattern := capture.ThreadPattern(r.Name)
		t.patterns[r.ID] = pattern
		t.live[pattern]++
		t.started++
	} else if pattern, ok := t.patterns[r.ID]; ok {
		delete(t.patterns, r.ID)
		if t.live[pattern]--; t.live[pattern] == 0 {
			delete(t.live, pattern)
		}
	}
}

// Fill sets the figures of threads, the commonest pattern first.
func (t *Threads) Fill(p *snapshot.Process) {
	p.ThreadsLive, p.ThreadsStarted = uint64(len(t.patterns)), t.started
	rows := make([]snapshot.ThreadCount, 0, len(t.live))
	for pattern, live := range t.live {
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

// Monitors sums the waits for contended monitors by class.
type Monitors map[string]snapshot.MonitorWait

// Receive takes a Wait.
func (m Monitors) Receive(r *capture.Record) {
	class := capture.ClassName(r.Class)
	if _, known := m[class]; !known && len(m) >= maxMonitorClasses {
		class = Other
	}
	row := m[class]
	m[class] = snapshot.MonitorWait{Class: class, Count: row.Count + 1, Wait: row.Wait + time.Duration(r.Amount)}
}

// Fill sets the monitors, the longest wait first.
func (m Monitors) Fill(p *snapshot.Process) {
	p.Monitors = slices.SortedFunc(maps.Values(m), func(a, b snapshot.MonitorWait) int {
		return cmp.Or(cmp.Compare(b.Wait, a.Wait), cmp.Compare(a.Class, b.Class))
	})
}
