// Package report writes a history as one HTML page that needs no network.
package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/snapshot"
)

// maxRuns is how many runs a file has in it. A JVM in a crash loop leaves hundreds.
const maxRuns = 8

// Options says what to report on.
type Options struct {
	Name string // shown on the page; usually the file's
	Run  string // the [RunKey] of the run to open on; empty or unknown for the usual one
	// Version makes the page a live one. It has only one run, and asks its server for the others,
	// and for a page with another version.
	Version string
	Analyst *Analyst
}

// RunKey names a run in an address. Unlike its number, it stays when older runs are rotated away.
func RunKey(header *snapshot.Header) string {
	return fmt.Sprintf("%d-%d", header.PID, max(header.Started.UnixMilli(), 0))
}

// Write writes the report on a history.
func Write(w io.Writer, history *snapshot.History, options Options) error {
	return newPage(history, options, pageBudget).render(w)
}

// WriteGraphs writes the report on a graph or heap dump, or on the second of two with its growth since the first.
func WriteGraphs(w io.Writer, sources []*graphs.Source, options Options) error {
	p, err := newGraphPage(sources, options)
	if err != nil {
		return err
	}
	return p.render(w)
}

// budget bounds what a page has of each kind of data.
type budget struct {
	columnBytes int // before compression
	edges       int
	nodes       int // of the ownership tree
}

// pageBudget keeps a page under 10 MB, with base64 and all the rest.
var pageBudget = budget{columnBytes: 6 << 20, edges: 60_000, nodes: treeNodes}

func (b budget) share(parts, of int) budget {
	return budget{columnBytes: b.columnBytes * parts / of, edges: b.edges * parts / of, nodes: b.nodes * parts / of}
}

// page is the runs of one history. The scripts show one at a time.
type page struct {
	Options
	Choices []*runChoice // every run, the newest first
	Runs    []*runPage   // those that the page has; it opens on the first
	Damage  []error      // in the file, and in the graphs beside it

	OfGraph bool // the history is the census of a graph

	history *snapshot.History
}

// runChoice is a run in the list from which the reader chooses.
type runChoice struct {
	*snapshot.Run
	Key       string
	Available bool

	verdict *leaks.Result
	graphs  []*graphs.Source // oldest first
}

func newPage(history *snapshot.History, options Options, whole budget) *page {
	p := &page{Options: options, history: history}
	runs := history.Runs()
	if len(runs) == 0 {
		blank := &snapshot.Run{Header: &snapshot.Header{}, Running: history.Writing()}
		p.Choices = []*runChoice{{Run: blank, Key: RunKey(blank.Header), verdict: new(leaks.NoRecords())}}
	}
	for _, run := range slices.Backward(runs) {
		p.Choices = append(p.Choices, &runChoice{Run: run, Key: RunKey(run.Header), Available: p.IsLive()})
	}

	included := []*runChoice{p.openingRun()}
	for _, choice := range p.Choices {
		if choice != included[0] && len(included) < maxRuns && !p.IsLive() {
			included = append(included, choice)
		}
	}
	// The opening run has two thirds of the budget, and the others share the rest.
	others := len(included) - 1
	for i, choice := range included {
		share := whole
		if i > 0 {
			share = whole.share(1, 3*others)
		} else if others > 0 {
			share = whole.share(2, 3)
		}
		choice.Available = true
		p.Runs = append(p.Runs, p.newRunPage(choice, share))
	}
	for _, damage := range history.Damage() {
		p.Damage = append(p.Damage, damage)
	}
	p.Damage = append(p.Damage, graphs.Unreadable(history.Name())...)
	return p
}

func newGraphPage(sources []*graphs.Source, options Options) (*page, error) {
	newest := sources[len(sources)-1]
	g, err := options.Analyst.Load(newest)
	if err != nil {
		return nil, err
	}
	newest.Incomplete = g.Incomplete // a heap dump shows that only when it is read
	load := options.Analyst.Load
	options.Analyst = &Analyst{Analyze: options.Analyst.Analyze, Load: func(source *graphs.Source) (*graph.Graph, error) {
		if keyOf(source) == keyOf(newest) {
			return g, nil
		}
		return load(source)
	}}

	p := &page{Options: options, OfGraph: true, history: graphs.Count(g).History(newest.Name)}
	run, err := p.history.Run(0)
	if err != nil {
		return nil, err
	}
	if newest.Trigger == graph.OutOfMemory {
		run.OutOfMemory = []snapshot.OutOfMemory{{Time: newest.Time, Message: "this graph was taken at the error"}}
	}
	p.Choices = []*runChoice{{Run: run, Key: RunKey(run.Header), graphs: sources}}
	p.Runs = []*runPage{p.newRunPage(p.Choices[0], pageBudget)}
	return p, p.Runs[0].Holders.Failure
}

// IsLive reports whether the page comes from a server.
func (p *page) IsLive() bool { return p.Version != "" }

// openingRun looks past a fresh restart: what ended the run before is why the page is read.
func (p *page) openingRun() *runChoice {
	if i := slices.IndexFunc(p.Choices, func(c *runChoice) bool { return c.Key == p.Run }); i >= 0 {
		return p.Choices[i]
	}
	if len(p.Choices) > 1 && p.judge(p.Choices[0]).State == leaks.TooLittleData && p.judge(p.Choices[1]).Fails() {
		return p.Choices[1]
	}
	return p.Choices[0]
}

func (p *page) judge(choice *runChoice) *leaks.Result {
	if choice.verdict != nil {
		return choice.verdict
	}
	if !p.OfGraph {
		choice.graphs = graphs.OfRun(p.history.Name(), choice.Header)
	}
	choice.verdict = new(leaks.Analyze(choice.Run, leaks.Options{
		File: p.history.Name(), Graphs: choice.graphs, Holders: p.Analyst.Holders, NoForecast: !choice.Running,
	}))
	return choice.verdict
}
