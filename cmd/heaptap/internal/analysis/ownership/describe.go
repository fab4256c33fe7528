package ownership

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// Separator joins the steps of a path.
const Separator = " > "

// isShown reports whether a path's last step is printed. The JDK's fields are, but only where
// no field of the application's explains the way.
func (o *owners) isShown(id pathID) bool {
	p, s := &o.paths[id], o.stepOf(id)
	if p.named || p.step == softStep || p.step == classStep {
		return true
	}
	above := o.stepOf(o.lastNamed(id))
	return !s.internal && (above.library == "" || above.kind == Thread)
}

// describe spells a path from its root, with the thread that has the most of it.
func (o *owners) describe(id pathID) string {
	var labels []string
	for at := id; at != top; at = o.paths[at].parent {
		if o.isRoot(at) {
			labels = append(labels, o.rootLabel(at, int(o.paths[o.lastNamed(id)].thread)))
		} else if o.isShown(at) {
			labels = append(labels, o.stepOf(at).label(false))
		}
	}
	slices.Reverse(labels)
	return strings.Join(labels, Separator)
}

func (o *owners) rootLabel(root pathID, thread int) string {
	s := o.stepOf(root)
	if thread == 0 || s.kind != Thread && s.kind != Local {
		return s.label(true)
	}
	label := fmt.Sprintf("thread %q", o.Threads[thread-1].Name)
	if s.kind == Thread {
		return label
	}
	label += Separator + s.label(true)
	for _, r := range o.roots {
		if r.path == root && r.Thread == thread && r.Frame != 0 {
			if frame := o.Threads[thread-1].Frames[r.Frame-1]; frame.Line > 0 {
				return fmt.Sprintf("%s (%s:%d)", label, cmp.Or(frame.File, "line"), frame.Line)
			}
		}
	}
	return label
}

// tails returns for each path how far it can be continued along JDK fields that have most of its memory.
func (o *owners) tails() []pathID {
	tails := make([]pathID, len(o.paths))
	for id := pathID(len(o.paths) - 1); id > top; id-- {
		p := &o.paths[id]
		tails[id] = cmp.Or(tails[id], id)
		if above := o.rank(o.paths[p.parent].total); o.holderOf[id] != id && !p.named && o.isShown(id) && 2*o.rank(p.total) > above && above > 0 {
			tails[p.parent] = tails[id]
		}
	}
	return tails
}

const shownClasses = 5

// contents sums cells by class name, and returns the heaviest.
func (o *owners) contents(cells []cell, most int) []ClassWeight {
	var classes []ClassWeight
	index := map[string]int{}
	for _, c := range cells {
		name := javaname.Stable(o.Classes[c.class].Name)
		if _, known := index[name]; !known {
			index[name], classes = len(classes), append(classes, ClassWeight{Class: name})
		}
		classes[index[name]].Objects += c.objects
		classes[index[name]].Bytes += c.bytes
	}
	slices.SortFunc(classes, func(a, b ClassWeight) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Class, b.Class))
	})
	return classes[:min(most, len(classes))]
}

// mainClass returns what a holder has many of. That is the class from which the most hangs, of those that are no
// collection's inner parts; the application's own comes first. If there is none, it is the class with the most bytes.
func (o *owners) mainClass(c *charge) (string, uint64) {
	if len(c.loaders) > 0 && c.loaders[0].Count > 1 {
		return c.loaders[0].Class, uint64(c.loaders[0].Count)
	}
	below, seen := map[string]uint64{}, map[pathID]bool{} // a class -> the bytes that hang from its fields
	var elements []cell
	for _, cell := range c.cells {
		if s := o.stepOf(cell.path); !seen[cell.path] && s.kind == Field && o.holderOf[cell.path] != cell.path {
			below[s.class] += o.paths[cell.path].total.Bytes
		}
		seen[cell.path] = true
		if p := &o.paths[cell.path]; o.holderOf[cell.path] != cell.path || p.own.Objects > p.entries || !o.Classes[cell.class].JDK {
			elements = append(elements, cell)
		}
	}
	ids := map[string]graph.ClassID{}
	for _, cell := range elements {
		ids[javaname.Stable(o.Classes[cell.class].Name)] = cell.class
	}
	var best ClassWeight
	var bestScore uint64
	for _, class := range o.contents(elements, len(elements)) {
		score := class.Bytes
		for id := ids[class.Class]; id != 0; id = o.Classes[id].Super {
			score += below[o.Classes[id].Name]
		}
		if o.isPart(ids[class.Class]) || class.Objects <= o.paths[c.heaviest].entries || 3*score < c.Bytes {
			continue
		}
		if score = min(score, c.Bytes); !o.Classes[ids[class.Class]].JDK {
			score += c.Bytes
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

// isPart reports whether a class's objects are the inner parts of a collection, or captures.
func (o *owners) isPart(id graph.ClassID) bool {
	class := &o.Classes[id]
	isNested := strings.Contains(class.Name, "$") && (class.JDK || inCollectionLibrary(class.Name))
	return isNested || isLambda(class.Name) || class.HasTail && strings.HasSuffix(class.Name, "[]")
}
