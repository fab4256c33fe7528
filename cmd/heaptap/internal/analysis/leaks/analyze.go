package leaks

import (
	"slices"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/snapshot"
)

// Analyze judges a run. It decodes a few dozen snapshots and passes over damaged ones.
func Analyze(run *snapshot.Run, options Options) Result {
	return new(Tracker).Analyze(withWork(run), options)
}

// NoRecords is the verdict on a file that has no run to judge.
func NoRecords() Result {
	return Result{State: TooLittleData, Headline: "too few snapshots to tell: the file has no records yet"}
}

// withWork fills in the bytes allocated from the collections' records, where the snapshots lack them.
func withWork(run *snapshot.Run) *snapshot.Run {
	if len(run.Entries) == 0 || run.Entries[len(run.Entries)-1].Process.Allocated > 0 {
		return run
	}
	filled := *run
	filled.Entries = nil
	var counter snapshot.AllocationCounter
	for event := range run.Timeline() {
		if allocated := counter.Add(event.Collection); event.Entry != nil {
			e := *event.Entry
			e.Process.Allocated, filled.Entries = allocated, append(filled.Entries, &e)
		}
	}
	return &filled
}

// Tracker judges one growing run again and again, and reads each snapshot from its file only once.
// It keeps a few dozen snapshots in memory, compressed. The zero value is ready for use.
type Tracker struct {
	header       *snapshot.Header
	main, counts picker
	readings     []snapshot.Reading
}

// picker remembers the snapshots that it has chosen.
type picker struct {
	seen int                     // the Index of the newest snapshot that has been a candidate
	kept map[int]*snapshot.Entry // by Index
}

// Analyze is like the function [Analyze], but picks its snapshots among the new ones and those that
// it picked the last time.
func (t *Tracker) Analyze(run *snapshot.Run, options Options) Result {
	if run.Header != t.header {
		*t = Tracker{header: run.Header, readings: run.Readings()}
	} else if n := len(t.readings); n == 0 || run.Latest.Time.After(t.readings[n-1].Time) {
		t.readings = append(thinOut(t.readings), run.Latest)
	}
	v := newVerdict(run, t.readings, options)
	resources := v.judgeResources()
	if h := t.loadHistory(v.compared, v.fewestSnapshots()); h != nil {
		v.Suspects, v.Stayed = h.findHolders().suspects(v, resources)
		v.hasTrend = true
	} else {
		v.Suspects = resources
	}
	return v.conclude(v.loadProof())
}

// thinOut drops every other reading once there are many.
func thinOut(readings []snapshot.Reading) []snapshot.Reading {
	if len(readings) < 8*trend.MaxPoints {
		return readings
	}
	var kept []snapshot.Reading
	for pair := range slices.Chunk(readings, 2) {
		kept = append(kept, pair[0])
	}
	return kept
}

// pick chooses the snapshots to decode, among the new ones and those that are in memory.
func (p *picker) pick(entries []*snapshot.Entry) (points []*snapshot.Entry) {
	measure := func(i int) (time.Time, uint64, float64) {
		e := entries[i]
		if e.Index <= p.seen && p.kept[e.Index] == nil {
			return e.Time, e.Process.Allocated, -1
		}
		return e.Time, e.Process.Allocated, float64(e.Bytes)
	}
	chosen := trend.Thin(len(entries), measure)
	if len(chosen) < trend.MaxPoints/3 { // rotation has thinned them out
		p.seen = 0
		chosen = trend.Thin(len(entries), measure)
	}
	kept := map[int]*snapshot.Entry{}
	for _, i := range chosen {
		e := p.kept[entries[i].Index]
		if e == nil {
			e = entries[i].Retain()
		}
		kept[e.Index], points = e, append(points, e)
	}
	p.seen, p.kept = entries[len(entries)-1].Index, kept
	return points
}
