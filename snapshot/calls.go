package snapshot

import (
	"slices"
	"time"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// CallCount is the calls of one method, over all threads and class loaders, or why it is not counted.
type CallCount struct {
	Class, Name string
	Signature   string    // such as "(int, java.lang.String): void"; empty if Problem is about the whole name
	Since       time.Time // when counting began
	Calls       uint64
	Problem     string // empty if it is counted
}

// Method spells the method as option calls does.
func (c CallCount) Method() string { return c.Class + "." + c.Name }

// CallChange is a count with its rise.
type CallChange struct {
	CallCount
	Change uint64
}

// CallReport is the call counts at one time.
type CallReport struct {
	Time   time.Time
	Before *Entry // the snapshot that the changes start from; nil if they start from 0
	Rows   []CallChange
}

// callsRecord locates the counts in a snapshot, or in a record of their own.
type callsRecord struct {
	time     time.Time
	chunk    *chunk
	sections []wire.Section
}

func hasCalls(e *Entry) bool {
	return slices.ContainsFunc(e.sections, func(s wire.Section) bool { return s.Type == wire.CallsSection })
}

// Calls returns the counts at one of the run's snapshots, or for nil the newest, which may be from
// between two snapshots or from the exit. The report has no rows if no calls were counted.
func (r *Run) Calls(at *Entry) (CallReport, error) {
	record := r.calls
	if at == nil {
		if e := r.callsBefore(r.End().Add(1)); e != nil && e.Time.After(record.time) {
			at = e
		}
	}
	if at != nil {
		record = callsRecord{at.Time, at.chunk, at.sections}
	}
	report := CallReport{Time: record.time, Before: r.callsBefore(record.time)}
	if len(record.sections) == 0 {
		return report, nil
	}
	var now, before Snapshot
	if err := record.chunk.load(&now, record.sections, Calls); err != nil {
		return report, err
	}
	if report.Before != nil && report.Before.LoadInto(&before, Calls) != nil {
		report.Before = nil // the damage is on record
	}
	earlier := map[CallCount]uint64{}
	for _, row := range before.Calls {
		earlier[row.identity()] = row.Calls
	}
	for _, row := range now.Calls {
		report.Rows = append(report.Rows, CallChange{row, row.Calls - min(row.Calls, earlier[row.identity()])})
	}
	return report, nil
}

func (c CallCount) identity() CallCount {
	c.Calls = 0
	return c
}

// callsBefore returns the last snapshot with counts before a time, or nil.
func (r *Run) callsBefore(limit time.Time) *Entry {
	for _, e := range slices.Backward(r.Entries) {
		if e.Time.Before(limit) && hasCalls(e) {
			return e
		}
	}
	return nil
}

// WriteCalls writes call counts that belong to no snapshot.
func (e *Encoder) WriteCalls(at time.Time, rows []CallCount) error {
	return e.write(wire.CallsRecord, func() {
		e.record.Head.Time(at)
		e.addCalls(rows)
	})
}

// WriteCalls is like [Encoder.WriteCalls].
func (w *Writer) WriteCalls(at time.Time, rows []CallCount) error {
	return w.write(func() error { return w.encoder.WriteCalls(at, rows) })
}

func (e *Encoder) addCalls(rows []CallCount) {
	e.record.Section(wire.CallsSection, len(rows), func(o *wire.Output) {
		o.Count(len(rows))
		for _, row := range rows {
			for _, text := range []string{row.Class, row.Name, row.Signature, row.Problem} {
				o.Text(text)
			}
			o.Time(row.Since)
			o.Uint(row.Calls)
		}
	})
}

func (*tables) readCalls(in *wire.Input, s *Snapshot) {
	s.Calls = readRows(in, 6, func() CallCount {
		return CallCount{Class: in.Text(), Name: in.Text(), Signature: in.Text(), Problem: in.Text(), Since: in.Time(), Calls: in.Uint()}
	})
}
