package ownership

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
)

const shownClasses = 5

// contents sums cells by class name, and returns the heaviest.
func (o *owners) contents(cells []cell, most int) []ClassWeight {
	var classes []ClassWeight
	index := map[string]int{}
	for _, c := range cells {
		name := o.plans[c.class].stableName
		if _, known := index[name]; !known {
			index[name], classes = len(classes), append(classes, ClassWeight{Class: name})
		}
		classes[index[name]].add(c.Weight)
	}
	slices.SortFunc(classes, func(a, b ClassWeight) int {
		return cmp.Or(cmp.Compare(o.rank(b.Weight), o.rank(a.Weight)), cmp.Compare(a.Class, b.Class))
	})
	return classes[:min(most, len(classes))]
}

// mainClass returns what a holder has many of. That is the class from which the most hangs, of those that are no
// collection's inner parts, and the application's own comes first. Failing that, it is the heaviest class.
func (o *owners) mainClass(c *charge) (string, uint64) {
	if len(c.loaders) > 0 && c.loaders[0].Count > 1 {
		return c.loaders[0].Class, uint64(c.loaders[0].Count)
	}
	if link := o.paths[c.heaviest].link; link != noPath {
		turns := slices.DeleteFunc(slices.Clone(c.cells), func(c cell) bool { return c.path != link })
		if linked := o.contents(turns, 1); len(linked) > 0 {
			return linked[0].Class, linked[0].Objects
		}
	}
	var elements []cell
	ids, below := map[string]graph.ClassID{}, o.belowClasses(c)
	for _, cell := range c.cells {
		p := &o.paths[cell.path]
		isContainer := o.holderOf[cell.path] == cell.path && p.own.Objects == p.entries && o.Classes[cell.class].JDK
		if !isContainer && !o.isPart(cell.class) {
			elements, ids[o.plans[cell.class].stableName] = append(elements, cell), cell.class
		}
	}
	var best ClassWeight
	var bestScore int64
	whole := o.rank(c.Weight)
	for _, class := range o.contents(elements, len(elements)) {
		score := o.rank(class.Weight)
		for id := ids[class.Class]; id != 0; id = o.Classes[id].Super {
			score += below[o.plans[id].stableName]
		}
		isMany := class.Objects > o.paths[c.heaviest].entries
		if o.compared {
			isMany = class.Growth > 0
		}
		if !isMany || 3*score < whole {
			continue
		}
		if score = min(score, whole); !o.Classes[ids[class.Class]].JDK {
			score += whole
		}
		if score > bestScore {
			best, bestScore = class, score
		}
	}
	if heaviest := o.contents(c.cells, 1); bestScore == 0 && len(heaviest) > 0 {
		best = heaviest[0]
	}
	return best.Class, best.Objects
}

// belowClasses returns how much of a charge hangs from each class's fields.
func (o *owners) belowClasses(c *charge) map[string]int64 {
	below, seen := map[string]int64{}, map[pathID]bool{}
	for _, cell := range c.cells {
		if s := o.stepOf(cell.path); !seen[cell.path] && s.kind == Field && o.holderOf[cell.path] != cell.path {
			below[s.class] += o.rank(o.paths[cell.path].total)
		}
		seen[cell.path] = true
	}
	return below
}

// isPart reports whether a class's objects are the inner parts of a collection, or a lambda's captures.
func (o *owners) isPart(id graph.ClassID) bool {
	class := &o.Classes[id]
	isNested := strings.Contains(class.Name, "$") && (class.JDK || inCollectionLibrary(class.Name) || o.inOwnCollection(class.Name))
	isNode := strings.HasSuffix(class.Name, "Node") && inCollectionLibrary(class.Name) // Scala does not nest them
	return isNested || isNode || isLambda(class.Name) || class.HasTail && strings.HasSuffix(class.Name, "[]")
}
