package snapshot

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// Run is the part of a History that one process wrote. A JVM that restarts on the same file
// begins a new one. A Run does not change: ask for it again after a Refresh.
type Run struct {
	Number      int // counts from 1
	Header      *Header
	Entries     []*Entry      // its snapshots, oldest first; there may be none
	Latest      Reading       // its newest reading, with or without a snapshot; zero if it has none
	OutOfMemory []OutOfMemory // oldest first
	Exit        *Exit         // nil while it runs, and if it was killed
	Running     bool          // its agent still has the file open

	history *History
	calls   callsRecord // the newest that is no snapshot
}

// Runs returns the runs, with the one that wrote last at the end.
func (h *History) Runs() []*Run {
	writing := h.Writing()
	h.mu.Lock()
	defer h.mu.Unlock()
	var runs []*Run
	byHeader := map[*Header]*Run{}
	lastPart := map[*Run]int{}
	parts := 0
	for _, g := range h.segments {
		for _, part := range g.outlines {
			run := byHeader[part.header]
			if run == nil {
				run = &Run{Header: part.header, history: h}
				byHeader[part.header], runs = run, append(runs, run)
			}
			run.extend(part)
			parts++
			lastPart[run] = parts
		}
		for _, e := range g.entries {
			if run := byHeader[e.Header]; run != nil {
				run.Entries = append(run.Entries, e)
			}
		}
	}
	slices.SortFunc(runs, func(a, b *Run) int { return lastPart[a] - lastPart[b] })
	for i, run := range runs {
		run.Number = i + 1
		run.Running = writing && run.Number == len(runs) && run.Exit == nil
	}
	return runs
}

func (r *Run) extend(part *outline) {
	if !part.latest.Time.IsZero() {
		r.Latest = part.latest
	}
	r.OutOfMemory = append(r.OutOfMemory, part.outOfMemory...)
	r.Exit = part.exit
	if part.calls.chunk != nil {
		r.calls = part.calls
	}
}

// Run returns the run with the given number, or the newest for 0.
func (h *History) Run(number int) (*Run, error) {
	runs := h.Runs()
	switch {
	case len(runs) == 0:
		return nil, fmt.Errorf("%s has no records yet", h.name)
	case number == 0:
		return runs[len(runs)-1], nil
	case number < 0 || number > len(runs):
		return nil, fmt.Errorf("%s has no run %d; choose from 1 to %d", h.name, number, len(runs))
	}
	return runs[number-1], nil
}

// RunOf returns the run of the process that an Entry, Event or Window names, or nil if it is gone.
func (h *History) RunOf(header *Header) *Run {
	for _, run := range h.Runs() {
		if run.Header == header {
			return run
		}
	}
	return nil
}

// End returns the time of the run's newest snapshot, reading, call counts, OutOfMemoryError or exit.
func (r *Run) End() time.Time {
	times := []time.Time{r.Latest.Time, r.calls.time}
	if n := len(r.OutOfMemory); n > 0 {
		times = append(times, r.OutOfMemory[n-1].Time)
	}
	if r.Exit != nil {
		times = append(times, r.Exit.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// Readings returns the state of the process at each snapshot and between them, oldest first.
// It reads the files again.
func (r *Run) Readings() []Reading {
	var readings []Reading
	for _, e := range r.Entries {
		readings = append(readings, Reading{e.Time, e.Process})
	}
	r.history.rescan(Cursor{}, wire.ReadingRecord, func(of *chunk, scan *wire.Scanner) {
		if reading := readReading(&scan.Record.Values); of.header == r.Header && !scan.Record.Values.Failed {
			readings = append(readings, reading)
		}
	})
	slices.SortStableFunc(readings, func(a, b Reading) int { return a.Time.Compare(b.Time) })
	return readings
}

// Windows is [History.Windows] for this run alone.
func (r *Run) Windows() []Window {
	return slices.DeleteFunc(r.history.Windows(), func(w Window) bool { return w.Header != r.Header })
}

// Timeline is [History.Timeline] for this run alone.
func (r *Run) Timeline() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for event := range r.history.Timeline() {
			if event.Header == r.Header && !yield(event) {
				return
			}
		}
	}
}

// outline is what the index keeps of consecutive records of one process in one file, apart from the entries.
type outline struct {
	header      *Header
	latest      Reading
	outOfMemory []OutOfMemory
	exit        *Exit
	calls       callsRecord
}

// outlineOf returns the outline that the process's next record belongs to.
func (g *segment) outlineOf(header *Header) *outline {
	if n := len(g.outlines); n == 0 || g.outlines[n-1].header != header {
		g.outlines = append(g.outlines, &outline{header: header})
	}
	return g.outlines[len(g.outlines)-1]
}

func (o *outline) addEntry(e *Entry) { o.latest, o.exit = Reading{e.Time, e.Process}, nil }

func (o *outline) add(of *chunk, r *wire.Record) {
	in := &r.Values
	o.exit = nil // the agent was attached again
	switch r.Type {
	case wire.SnapshotRecord:
		var e Entry
		if readSummary(in, &e); !in.Failed {
			o.addEntry(&e)
		}
	case wire.ReadingRecord:
		if reading := readReading(in); !in.Failed {
			o.latest = reading
		}
	case wire.OutOfMemoryRecord:
		if event := readOutOfMemory(in); !in.Failed {
			o.outOfMemory = append(o.outOfMemory, event)
		}
	case wire.CallsRecord:
		if at := in.Time(); !in.Failed {
			o.calls = callsRecord{at, of, slices.Clone(r.Sections)}
		}
	case wire.ExitRecord:
		if event := readExit(in); !in.Failed {
			o.exit = &event
		}
	}
}
