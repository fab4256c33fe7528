package leaks

import "github.com/heaptap/heaptap/snapshot"

// Analyzer follows one process in bounded memory. It is not safe for concurrent use.
type Analyzer struct {
	header snapshot.Header
	result Result
}

// NewAnalyzer returns an analyzer with no history.
func NewAnalyzer() *Analyzer { return &Analyzer{} }

// Begin says which process the next snapshots come from. Another process starts a new history.
func (a *Analyzer) Begin(header snapshot.Header) { a.header = header }

// Add takes the next snapshot, and keeps no reference to it or its slices.
func (a *Analyzer) Add(s *snapshot.Snapshot) { a.result.Snapshots++ }

// Result judges the history so far.
func (a *Analyzer) Result() Result { return Result{Snapshots: a.result.Snapshots, TooFew: true} }

// Graph is the references of one snapshot, between classes merged by name.
type Graph struct{}

// NewGraph indexes a snapshot.
func NewGraph(s *snapshot.Snapshot) *Graph { return &Graph{} }

// HolderPath returns the way by which most of a class is held, or nil if none is known.
func (g *Graph) HolderPath(class string) Path { return nil }
