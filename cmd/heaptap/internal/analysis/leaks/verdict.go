package leaks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/snapshot"
)

// verdict is a Result in the making.
type verdict struct {
	Result
	run     *snapshot.Run
	options Options
	entries []*snapshot.Entry // those to judge; none is from after memory ran out
	ranOut  *snapshot.OutOfMemory
}

func newVerdict(run *snapshot.Run, options Options) *verdict {
	v := &verdict{run: run, options: options}
	from, to := run.Header.Started, run.End()
	for _, e := range run.Entries {
		if e.Index < options.From {
			continue
		}
		if len(v.entries) == 0 && e != run.Entries[0] {
			from = e.Time
		}
		if v.entries = append(v.entries, e); e.Index == options.To {
			to = e.Time
			break
		}
	}
	for _, event := range run.OutOfMemory {
		if v.ranOut == nil && !event.Time.Before(from) && !event.Time.After(to) {
			v.ranOut = &event
		}
	}
	if v.ranOut == nil {
		v.ranOut = thrashing(v.entries)
	}
	if v.ranOut != nil {
		// The error unwinds the stack and so releases what filled the heap.
		v.entries = slices.DeleteFunc(v.entries, func(e *snapshot.Entry) bool { return e.Time.After(v.ranOut.Time) })
	}
	if v.Snapshots = len(v.entries); v.Snapshots > 0 {
		first, last := v.entries[0], v.newest()
		v.From, v.To = first.Time, last.Time
		v.Allocated = last.Process.Allocated - min(first.Process.Allocated, last.Process.Allocated)
	}
	return v
}

// thrashing finds a run that ends in full collections that follow each other at once. That is all
// there is to see if the JVM exits at its OutOfMemoryError, or if the file has no record of errors.
func thrashing(entries []*snapshot.Entry) *snapshot.OutOfMemory {
	const aftermath = 3 // snapshots that may follow the error
	requests := []string{"System.gc", "Jvmti", "Heap Inspection", "Heap Dump", "Diagnostic"}
	for i := len(entries) - 1; i > 0 && i >= len(entries)-1-aftermath; i-- {
		e, full := entries[i], nearlyFull
		if e.Heap.Taken == e.Bytes && e.Heap.Capacity == e.Header.MaxHeap {
			full = 0.6 // the real fullness was not recorded, and survivor spaces stay empty
		}
		isRequested := slices.ContainsFunc(requests, func(word string) bool { return strings.Contains(e.Cause, word) })
		if e.Kind == snapshot.Full && !isRequested && e.Heap.Fullness() >= full && e.Time.Sub(entries[i-1].Time) < 3*e.Duration {
			for i > 0 && entries[i-1].Bytes >= e.Bytes-e.Bytes/100 {
				i-- // nothing can grow in a heap that is full
			}
			return &snapshot.OutOfMemory{Time: entries[i].Time, Resource: snapshot.HeapResource, Message: "its full collections free next to nothing"}
		}
	}
	return nil
}

const nearlyFull = 0.85

func (v *verdict) newest() *snapshot.Entry { return v.entries[len(v.entries)-1] }

// fewestSnapshots is lower once memory has run out, since the growth then needs no proving.
func (v *verdict) fewestSnapshots() int {
	if v.ranOut != nil {
		return MinSnapshots / 2
	}
	return MinSnapshots
}

func (o Options) ignores(s Suspect) bool {
	return slices.ContainsFunc(o.Ignore, func(name string) bool {
		return slices.ContainsFunc([]string{s.Holder, s.Class}, func(own string) bool {
			return name != "" && (own == name || strings.HasSuffix(own, "."+name) || strings.HasSuffix(own, "$"+name))
		})
	})
}

// conclude chooses the worst state that is true.
func (v *verdict) conclude() Result {
	span := fmt.Sprintf("%s snapshots over %s", humanize.Comma(int64(v.Snapshots)), Roughly(v.To.Sub(v.From)))
	switch {
	case v.ranOut != nil:
		v.State, v.Headline = OutOfMemory, fmt.Sprintf("the JVM ran out of %s (%s)", v.ranOut.Resource, v.ranOut.Message)
	case v.Snapshots > 0 && v.newest().Heap.Fullness() >= nearlyFull:
		v.State, v.Headline = NearlyFull, fmt.Sprintf("the heap is %.0f%% full", 100*v.newest().Heap.Fullness())
	case len(v.Suspects) > 0:
		first := v.Suspects[0]
		v.State, v.Headline = Growing, fmt.Sprintf("%s keeps growing", cmp.Or(first.Holder, first.Class))
	case v.Snapshots < MinSnapshots:
		v.State, v.Headline = TooLittleData, fmt.Sprintf("too few snapshots to tell: there are %d, and it takes %d", v.Snapshots, MinSnapshots)
		v.Next = fmt.Sprintf("`heaptap snapshot %d` takes one more.", v.run.Header.PID)
	default:
		v.State, v.Headline = Healthy, "no leak found in "+span
	}
	for i := range v.Suspects {
		if v.options.NoForecast {
			v.Suspects[i].Exhaustion = 0
		}
	}
	return v.Result
}
