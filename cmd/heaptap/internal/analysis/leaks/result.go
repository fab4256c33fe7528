// Package leaks judges one run of a JVM in three steps: what grows (package trend), which field
// was measured to hold it, and what the run's object graphs prove.
package leaks

import (
	"fmt"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/snapshot"
)

// Options narrow a verdict. The zero value judges a whole run, without graphs.
type Options struct {
	File   string           // the run's snapshot file or archive, for the commands in the next step
	Graphs []*graphs.Source // the run's, oldest first
	// Holders analyses one of the Graphs, with a tree of TreeNodes, and against an earlier one unless that is nil.
	Holders func(earlier, newest *graphs.Source) (*ownership.Result, error)

	From, To   int      // the Index of the first and the last snapshot to judge; 0 for no bound
	Ignore     []string // holders or classes that are no suspects; the package may be left out
	NoForecast bool     // leave out every countdown
	MinGrowth  uint64   // the bytes that a suspect must have gained; 0 for the built-in limits
}

// State is the verdict in a word.
type State string

// The states, worst first.
const (
	OutOfMemory   State = "out-of-memory"
	NearlyFull    State = "nearly-full"
	Growing       State = "growing"
	GrewAndStayed State = "grew-and-stayed"
	Healthy       State = "healthy"
	TooLittleData State = "too-little-data"
)

// Result is the verdict on one run. Its texts hold names as the JVM gave them, and commands in backquotes.
type Result struct {
	State    State
	Headline string // the first line
	Next     string // what to do next; empty if there is nothing to do

	GraphFailure error // why a graph could not be used; Next says it too

	// Suspects are likeliest first. If the heap ran out or is nearly full, its largest holders are
	// among them, and those that were not seen to grow have no rate.
	Suspects  []Suspect
	Stayed    []Suspect  // what grew and then stopped or levelled off, largest first
	Resources []Resource // the heap, and whatever else was measured

	Snapshots int       // how many were judged
	From, To  time.Time // of the first and the newest
	Allocated uint64    // the bytes of work done between them; 0 if unknown
}

// Fails reports whether a test should fail. Caches that were measured to level off do not fail it.
func (r Result) Fails() bool {
	for _, s := range r.Suspects {
		if !s.LevelsOff {
			return true
		}
	}
	return r.State == OutOfMemory || r.State == NearlyFull
}

// Resource is something that the JVM can run out of, judged against its own limit.
type Resource struct {
	snapshot.Usage
	PerHour    float64       // 0 unless it is growing
	Exhaustion time.Duration // until it reaches its limit; 0 if it will not
	Series     []Point       // at most a few dozen, oldest first
}

// Share is the part of the limit that is used, or 0 if no limit is known.
func (r Resource) Share() float64 {
	if r.Limit == 0 {
		return 0
	}
	return float64(r.Used) / float64(r.Limit)
}

// Kind says what leaks.
type Kind string

// The kinds of leak.
const (
	Heap        Kind = "heap"
	ClassLoader Kind = "class-loader"
	Thread      Kind = "thread"
	OffHeap     Kind = "off-heap" // direct and mapped buffers, Unsafe, and the rest of resident memory
	Metaspace   Kind = "metaspace"
	CodeCache   Kind = "code-cache"
	Descriptor  Kind = "file-descriptor"
)

// Counted reports whether a leak's size is a number of things, and not of bytes.
func (k Kind) Counted() bool { return k == Thread || k == Descriptor }

// Suspect is one leak: what grows behind one holder, or a resource that grows.
type Suspect struct {
	Kind   Kind
	Class  string // the application's class where there is one; or the name of a resource
	Holder string // "a.B.field", or "a.B.method" for a local; empty if it was not measured
	Path   Path   // down to Class, from as near a root as is certain
	Proven bool   // an object graph gave the path and the size

	Objects, Bytes uint64 // at the newest snapshot
	Growth         uint64 // the bytes that it gained
	BytesPerHour   float64
	ObjectsPerHour float64
	Estimate       bool        // the sizes and rates come from samples
	Companions     []Companion // fastest first; BytesPerHour includes them
	Snapshots      int         // how many the growth spans
	Series         []Point     // oldest first

	Exhausts   snapshot.Resource // what runs out
	Exhaustion time.Duration     // from the newest snapshot until it does; 0 for no countdown
	Cache      string            // why it may be no leak, such as a cache that is still filling; or empty
	LevelsOff  bool              // that reason is its measured pace, and not its type

	Evidence       []string // sentences
	AllocatedAt    []string // a stack, innermost frame first; nil without allocation sites
	AllocatedClass string   // what that stack allocates: Class or a companion

	since          time.Time                // when it began to grow
	isApplications bool                     // its holder is the application's field
	token          func(*class) bool        // see resourceRule
	isMeasured     func(holder string) bool // the census follows the size of that field's container
}

// Mark is "~" if the suspect's sizes are estimates, and otherwise empty.
func (s Suspect) Mark() string {
	if s.Estimate {
		return "~"
	}
	return ""
}

// Title names a suspect, with its kind if it is a leak of more than heap.
func (s Suspect) Title() string {
	if s.Kind == Heap || s.Kind != ClassLoader && s.Snapshots == 0 {
		return s.Class
	}
	return fmt.Sprintf("%s leak: %s", s.Kind, s.Class)
}

// Outlook is a suspect's countdown, or why it has none. It may be empty.
func (s Suspect) Outlook() string {
	switch {
	case s.Exhaustion == 0:
		return s.Cache
	case s.Exhausts == snapshot.HeapResource:
		return "heap full in about " + Roughly(s.Exhaustion)
	}
	return fmt.Sprintf("out of %s in about %s", s.Exhausts, Roughly(s.Exhaustion))
}

// Companion is a class that grows with a suspect.
type Companion struct {
	Class        string
	BytesPerHour float64
}

// Point is a size at one time. For a resource that is counted, Bytes is the count.
type Point struct {
	Time  time.Time
	Bytes uint64
}

// Roughly spells a duration in one unit, since a forecast is no more precise than that.
func Roughly(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", max(d.Seconds(), 1))
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}
