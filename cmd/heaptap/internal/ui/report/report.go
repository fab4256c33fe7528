// Package report writes a history as one HTML page that needs no network.
package report

import (
	"cmp"
	"io"
	"runtime"
	"slices"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/snapshot"
)

// page is what the template shows. The scripts draw the rest from Data and Columns.
type page struct {
	Name       string
	Header     *snapshot.Header
	Newest     *snapshot.Entry // nil without snapshots
	Runs       int
	Leaks      leaks.Result
	EarlierRun bool // Leaks is of the run before the newest
	Process    snapshot.Process
	Windows    []snapshot.Window
	Texts      []snapshot.Text
	Damage     []snapshot.Damage

	GraphAt, GraphSince *snapshot.Entry
	OmittedEdges        int
	MergedCollections   int // how many each point of the collection charts stands for

	Data    pageData
	Columns []byte
}

// Write writes the report on a history. The name, usually the file's, is shown on the page.
func Write(w io.Writer, history *snapshot.History, name string) error {
	return newPage(history, name, columnBudget).render(w)
}

func newPage(history *snapshot.History, name string, budget int) *page {
	p := &page{Name: name, Header: &snapshot.Header{}, Texts: history.Texts()}
	p.Data = pageData{Snapshots: []snapshotRow{}, Suspects: []string{}, Sites: []siteRow{}, Graph: graph{Edges: []edge{}}}

	p.addSuspects(history.Runs())
	runtime.GC() // the analysis takes most memory, and the rest can reuse it

	var classes classTable
	entries := p.addSnapshots(history, &classes)
	if len(entries) > 0 {
		p.Newest = entries[len(entries)-1]
		p.Header = p.Newest.Header
		p.addNewest()
		p.addGraph(entries)
		classes.cover(history.StableNames())
	}
	p.addCollections(history)
	p.Data.MaxHeap = p.Header.MaxHeap
	p.Data.Process = chartProcess(entries)

	var complete []int
	p.Data.Classes, p.Columns, complete = classes.pack(len(entries), budget, p.Data.Suspects)
	for _, position := range complete {
		p.Data.Snapshots[position].Complete = true
	}
	p.Windows, p.Damage = history.Windows(), history.Damage()
	return p
}

func (p *page) addCollections(history *snapshot.History) {
	log := collectionLog{buckets: []collectionBucket{}}
	for c := range history.Timeline() {
		log.add(c.Collection)
		if p.Newest == nil {
			p.Header = c.Header
		}
	}
	p.Data.Collections, p.MergedCollections = log.buckets, 1<<log.doublings
}

// addSnapshots returns the snapshots that could be read.
func (p *page) addSnapshots(history *snapshot.History, classes *classTable) []*snapshot.Entry {
	var entries []*snapshot.Entry
	for entry, s := range history.Snapshots(snapshot.Classes) {
		if len(entries) == 0 || entry.Header != entries[len(entries)-1].Header {
			p.Runs++
		}
		classes.cover(history.StableNames())
		classes.add(len(entries), s.Classes)
		entries = append(entries, entry)
		p.Data.Snapshots = append(p.Data.Snapshots, snapshotRow{
			Number: entry.Index, Time: epochSeconds(entry.Time), Kind: entry.Kind.String(), Cause: entry.Cause,
			Objects: entry.Objects, Bytes: entry.Bytes,
		})
	}
	return entries
}

// addSuspects looks past a fresh restart: the leak that ended the run before is why it is read.
func (p *page) addSuspects(runs []*snapshot.Run) {
	p.Leaks = leaks.Result{State: leaks.TooLittleData}
	if len(runs) > 0 {
		p.Leaks = leaks.Analyze(runs[len(runs)-1], leaks.Options{})
	}
	if p.Leaks.State == leaks.TooLittleData && len(runs) > 1 {
		if earlier := leaks.Analyze(runs[len(runs)-2], leaks.Options{}); len(earlier.Suspects) > 0 {
			p.Leaks, p.EarlierRun = earlier, true
		}
	}
	for _, suspect := range p.Leaks.Suspects {
		p.Data.Suspects = append(p.Data.Suspects, suspect.Class)
	}
}

func (p *page) addNewest() {
	s, err := p.Newest.Load(snapshot.Sites | snapshot.Threads)
	if err != nil {
		return // the page lists the damage
	}
	p.Process = s.Process
	slices.SortStableFunc(p.Process.Threads, func(a, b snapshot.ThreadCount) int { return cmp.Compare(b.Live, a.Live) })
	slices.SortStableFunc(p.Process.Monitors, func(a, b snapshot.MonitorWait) int { return cmp.Compare(b.Wait, a.Wait) })
	p.Data.Frames, p.Data.Sites = internSites(s.Sites)
}

// addGraph takes the newest references. Growth counts from the middle of that run, past its warm-up.
func (p *page) addGraph(entries []*snapshot.Entry) {
	var run []*snapshot.Entry
	for position, entry := range entries {
		if entry.Refs == snapshot.RefsOff {
			continue
		}
		if len(run) > 0 && entry.Header != run[0].Header {
			run = nil
		}
		run, p.Data.Graph.Snapshot = append(run, entry), position
	}
	if len(run) == 0 {
		return
	}
	p.GraphSince, p.GraphAt = run[(len(run)-1)/2], run[len(run)-1]
	var ends [2]*snapshot.Snapshot
	for i, entry := range []*snapshot.Entry{p.GraphSince, p.GraphAt} {
		var err error
		if ends[i], err = entry.Load(snapshot.References | snapshot.Holdings); err != nil {
			return // the page lists the damage
		}
	}
	edges := compareEdges(ends[0], ends[1])
	p.Data.Graph.Edges = slices.Clone(edges[:min(len(edges), maxEdges)])
	p.OmittedEdges = len(edges) - len(p.Data.Graph.Edges)
}
