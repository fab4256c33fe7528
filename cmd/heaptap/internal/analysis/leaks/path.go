package leaks

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// Step is one hop of a path: a field, and the container in it if there is one.
type Step struct {
	Class     string // whose instances have the field
	Field     snapshot.Field
	Container string
	Entries   uint64 // in Container, summed over Class's instances
	Target    string // the class that the hop arrives at
	Proven    string // the hop in a graph's words, in place of all the above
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

func provenPath(text string) (path Path) {
	for hop := range strings.SplitSeq(text, ownership.Separator) {
		path = append(path, Step{Proven: hop})
	}
	return path
}

// Hops spells each field and container on the path, and then the class at its end.
func (p Path) Hops() []string {
	var hops []string
	for _, step := range p {
		switch {
		case step.Proven != "":
			hops = append(hops, step.Proven)
		case step.Field.Kind == snapshot.StaticField:
			hops = append(hops, "static "+step.Name())
		default:
			hops = append(hops, step.Name())
		}
		if step.Container != "" {
			hops = append(hops, fmt.Sprintf("%s (%s)", javaname.Simple(step.Container), entries(step.Entries)))
		}
	}
	if len(p) > 0 && p[0].Proven == "" {
		hops = append(hops, javaname.Simple(p[len(p)-1].Target))
	}
	return hops
}

// Separator goes between the hops. A path from a graph is spelled as heaptap holders does.
func (p Path) Separator() string {
	if len(p) > 0 && p[0].Proven != "" {
		return ownership.Separator
	}
	return " -> "
}

func (p Path) String() string { return strings.Join(p.Hops(), p.Separator()) }

func entries(n uint64) string {
	if n == 1 {
		return "1 entry"
	}
	return humanize.Comma(int64(n)) + " entries"
}
