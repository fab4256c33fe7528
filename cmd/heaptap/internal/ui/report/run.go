package report

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/snapshot"
)

// runPage is what the template shows of one run. The scripts draw the rest from Data and Columns.
type runPage struct {
	*runChoice
	Page     *page
	Newest   *snapshot.Entry // nil without snapshots
	Leaks    *leaks.Result
	Suspects []leaks.Suspect // without those that a graph shows to be merely large: Holders has them
	Holders  *holders        // nil without a graph
	Process  snapshot.Process
	Calls    snapshot.CallReport
	Windows  []snapshot.Window
	Texts    []snapshot.Text

	ReferencesAt, ReferencesSince *snapshot.Entry
	OmittedEdges                  int
	MergedCollections             int // how many each point of the collection charts stands for

	Data    pageData
	Columns []byte
}

func (p *page) newRunPage(choice *runChoice, limits budget) *runPage {
	r := &runPage{runChoice: choice, Page: p, Leaks: p.judge(choice)}
	r.Suspects = slices.DeleteFunc(slices.Clone(r.Leaks.Suspects), func(s leaks.Suspect) bool { return s.Proven && s.Snapshots == 0 })
	r.Data = emptyData()
	if len(choice.graphs) > 0 {
		r.addHolders(limits.nodes)
	}
	runtime.GC() // the analysis takes most memory, and the rest can reuse it
	for _, suspect := range r.Suspects {
		r.Data.Suspects = append(r.Data.Suspects, suspect.Class)
	}

	classes := classTable{byName: map[string]int{}}
	entries := r.addSnapshots(&classes)
	if len(entries) > 0 {
		r.Newest = entries[len(entries)-1]
		r.addNewest()
		r.addReferences(entries, &classes, limits.edges)
	}
	var complete []int
	r.Data.Classes, r.Columns, complete = classes.pack(len(entries), limits.columnBytes, r.Data.Suspects)
	for _, position := range complete {
		r.Data.Snapshots[position].Complete = true
	}

	r.Data.MaxHeap = r.Header.MaxHeap
	if r.Number > 0 && !p.OfGraph { // without a number, the file has no records
		r.addCollections()
		r.Windows = r.Run.Windows()
		r.Data.Process = chartProcess(r.Readings())
		r.Calls, _ = r.Run.Calls(nil) // the page lists the damage
	}
	if choice == p.Choices[0] { // the run that wrote the archive
		r.Texts = p.history.Texts()
	}
	return r
}

// Title tells JVMs apart in its first words, which are all that a tab shows.
func (r *runPage) Title() string {
	process := ""
	if r.Header.PID != 0 {
		process = strings.TrimSuffix(fmt.Sprintf("pid %d on %s", r.Header.PID, r.Header.Host), " on ")
	}
	words := []string{r.Page.Name, process, r.Header.Main, "heaptap"}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " · ")
}

// HasVerdict is false for a graph of a heap with room: one moment has no trend, and the holders say the rest.
func (r *runPage) HasVerdict() bool { return !r.Page.OfGraph || r.Leaks.State != leaks.TooLittleData }

// Later returns the newest run, unless that is this one.
func (r *runPage) Later() *runChoice {
	if newest := r.Page.Choices[0]; newest != r.runChoice {
		return newest
	}
	return nil
}

func (r *runPage) addCollections() {
	var log collectionLog
	for c := range r.Timeline() {
		log.add(c.Collection)
	}
	r.Data.Collections, r.MergedCollections = append(r.Data.Collections, log.buckets...), 1<<log.doublings
}

// addSnapshots returns the snapshots that could be read.
func (r *runPage) addSnapshots(classes *classTable) []*snapshot.Entry {
	var entries []*snapshot.Entry
	var s snapshot.Snapshot
	for _, entry := range r.Entries {
		if entry.LoadInto(&s, snapshot.Classes) != nil {
			continue // the page lists the damage
		}
		classes.add(len(entries), s.Classes)
		entries = append(entries, entry)
		r.Data.Snapshots = append(r.Data.Snapshots, snapshotRow{
			Number: entry.Index, Time: epochSeconds(entry.Time), Kind: entry.Kind.String(), Cause: entry.Cause,
			Objects: entry.Objects, Bytes: entry.Bytes,
		})
	}
	return entries
}

func (r *runPage) addNewest() {
	s, err := r.Newest.Load(snapshot.Sites | snapshot.Threads)
	if err != nil {
		return // the page lists the damage
	}
	r.Process = s.Process
	slices.SortStableFunc(r.Process.Threads, func(a, b snapshot.ThreadCount) int { return cmp.Compare(b.Live, a.Live) })
	slices.SortStableFunc(r.Process.Monitors, func(a, b snapshot.MonitorWait) int { return cmp.Compare(b.Wait, a.Wait) })
	r.Data.Frames, r.Data.Sites = internSites(s.Sites)
}
