// Package leaks finds what keeps growing in a history of snapshots, and the field that holds it.
package leaks

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/snapshot"
)

// MinSnapshots is the shortest history that tells a leak from noise.
const MinSnapshots = 6

// Result is the verdict on one process.
type Result struct {
	Snapshots int       // how many the process has written
	From, To  time.Time // of its first and its newest snapshot
	TooFew    bool      // there is no verdict, which is not the same as no leak
	Exhausted bool      // the history ends in collections that free nothing
	Suspects  []Suspect // likeliest first
}

// Kind says which resource leaks.
type Kind string

// The kinds of leak.
const (
	Heap        Kind = "heap"
	ClassLoader Kind = "class-loader"
	Thread      Kind = "thread"
	OffHeap     Kind = "off-heap"
)

// Suspect is one leak: the classes that grow together behind one holder.
type Suspect struct {
	Kind           Kind
	Class          string // the application's class where there is one
	Holder         string // "a.B.field"; empty if unknown
	Path           Path   // from as near a root as is known, down to Class
	Objects        uint64 // of the leak in the newest snapshot
	Bytes          uint64 // the newest point of Series
	BytesPerHour   float64
	ObjectsPerHour float64
	Companions     []Companion   // fastest first; BytesPerHour includes them
	Exhaustion     time.Duration // from the newest snapshot until the heap is full; 0 if unknown
	Snapshots      int           // how many the growth spans
	Evidence       []string      // sentences
	AllocatedAt    []string      // a stack, innermost frame first; nil without allocation sites
	Series         []Point       // oldest first
}

// Companion is a class that grows with a suspect.
type Companion struct {
	Class        string
	BytesPerHour float64
}

// Point is a suspect's size at one time.
type Point struct {
	Time  time.Time
	Bytes uint64
}

// Step is one hop of a path: a field, and the container in it if there is one.
type Step struct {
	Class     string // whose instances have the field
	Field     snapshot.Field
	Container string
	Entries   uint64 // in Container, summed over Class's instances
	Target    string // the class that the hop arrives at
}

// Name spells the field as "a.B.field", and an array's elements as "a.B[]".
func (s Step) Name() string {
	if s.Field.Name == "" {
		return s.Class
	}
	return cmp.Or(s.Field.Owner, s.Class) + "." + s.Field.Name
}

// Path is a chain of hops. Each starts at the class where the one before arrives.
type Path []Step

// Hops spells each field and container on the path, and then the class at its end.
func (p Path) Hops() []string {
	var hops []string
	for _, step := range p {
		if step.Field.Kind == snapshot.StaticField {
			hops = append(hops, "static "+step.Name())
		} else {
			hops = append(hops, step.Name())
		}
		if step.Container != "" {
			hops = append(hops, fmt.Sprintf("%s (%s)", SimpleName(step.Container), entries(step.Entries)))
		}
	}
	if len(p) > 0 {
		hops = append(hops, SimpleName(p[len(p)-1].Target))
	}
	return hops
}

func (p Path) String() string { return strings.Join(p.Hops(), " -> ") }

func entries(n uint64) string {
	if n == 1 {
		return "1 entry"
	}
	return humanize.Comma(int64(n)) + " entries"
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
