package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
)

const (
	openHolders    = 3  // are listed at once, so that the tree is in sight below them
	listedHolders  = 20 // the others are folded away
	classesPerNode = 8
	negligible     = 100 // a holder that weighs so many times less than the first is folded away too
)

// holders is the ownership of one run, as the template shows it.
type holders struct {
	*ownership.Result // nil if there is a Failure
	Earlier, Newest   *graphs.Source
	Failure           error
	Open, Folded      []holder
}

type holder struct {
	ownership.Holder
	Rank int
	Of   *ownership.Result
}

// Steps splits the path at its fields.
func (h holder) Steps() []string { return strings.Split(h.Path, ownership.Separator) }

// Step is the index of the step that is the holder itself, or -1.
func (h holder) Step() int {
	short := h.Name[strings.LastIndexByte(h.Name[:max(0, strings.LastIndexByte(h.Name, '.'))], '.')+1:]
	for i, step := range slices.Backward(h.Steps()) {
		if strings.Contains(step, short) {
			return i
		}
	}
	return -1
}

// addHolders shows the newest graph, or the one from an OutOfMemoryError, against the first.
func (r *runPage) addHolders(maxNodes int) {
	last := slices.IndexFunc(r.graphs, func(s *graphs.Source) bool { return s.Trigger == graph.OutOfMemory })
	if last < 0 || r.Page.OfGraph {
		last = len(r.graphs) - 1
	}
	h := &holders{Newest: r.graphs[last]}
	if r.Holders = h; last > 0 {
		h.Earlier = r.graphs[0]
	}
	if h.Result, h.Failure = r.Page.Analyst.Holders(h.Earlier, h.Newest); h.Failure != nil {
		return
	}
	root, _ := r.convertNode(h.Tree, "", maxNodes)
	r.Data.Ownership = &ownershipData{Compared: h.Compared, Root: root}

	// Ranking by growth would leave out what has filled the heap since before the first graph.
	grows := r.Page.OfGraph || r.Leaks.State == leaks.Growing || r.Leaks.State == leaks.GrewAndStayed
	if h.Compared && (!grows || len(h.Holders) == 0) {
		if largest, err := r.Page.Analyst.Holders(nil, h.Newest); err == nil {
			h.Result = largest
		}
	}
	for i, found := range h.Holders {
		switch listed := (holder{found, i + 1, h.Result}); {
		case i < openHolders && h.Rank(found.Weight) >= h.Rank(h.Holders[0].Weight)/negligible || len(found.Loaders) > 0:
			h.Open = append(h.Open, listed)
		case i < listedHolders:
			h.Folded = append(h.Folded, listed)
		}
	}
	if len(h.Holders) > 0 {
		r.Data.MainClass = h.Holders[0].Class
	}
}

// convertNode also returns the classes of the node and all below it.
func (r *runPage) convertNode(node *ownership.Node, parentPath string, maxRank int) (ownerNode, map[string]classWeight) {
	n := ownerNode{
		Label: node.Label, Holder: node.Holder, Objects: node.Objects, Bytes: node.Bytes, Growth: node.Growth,
		Frees: node.Frees, AlsoHeldBy: node.AlsoHeldBy, FreesWith: node.FreesWith,
		Suspect: node.Holder != "" && slices.ContainsFunc(r.Suspects, func(s leaks.Suspect) bool { return s.Holder == node.Holder }),
	}
	// Whole paths would take room by the square of the depth.
	n.Path, n.Continues = strings.CutPrefix(node.Path, parentPath+ownership.Separator)

	classes := map[string]classWeight{}
	add := func(name string, objects, bytes uint64) {
		classes[name] = classWeight{name, classes[name].Objects + objects, classes[name].Bytes + bytes}
	}
	for i, own := range node.Own {
		if i < classesPerNode {
			n.OwnClasses = append(n.OwnClasses, own.Class)
		}
		add(own.Class, own.Objects, own.Bytes)
	}
	for _, child := range node.Children {
		converted, below := r.convertNode(child, node.Path, maxRank)
		if child.Rank <= maxRank {
			n.Children = append(n.Children, converted)
		}
		for _, class := range below {
			add(class.Name, class.Objects, class.Bytes)
		}
	}
	n.Classes = slices.SortedFunc(maps.Values(classes), func(a, b classWeight) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name))
	})
	n.Classes = slices.Clone(n.Classes[:min(len(n.Classes), classesPerNode)])
	return n, classes
}
