package ownership

import (
	"cmp"
	"slices"
)

// Node is a path in the ownership tree. The root stands for the whole heap, and has no Label.
type Node struct {
	Label  string // the path's last step
	Holder string // as Holder.Name, if the step can be one; else empty
	Path   string
	Rank   int           // by weight, from 1; a parent comes before its children
	Weight               // with the children's
	Own    []ClassWeight // all that is in no child, the heaviest class first
	Release
	Children []*Node // the largest first
}

// tree returns the heaviest paths. The lighter ones, and those with hidden steps, stay in the node above.
func (o *owners) tree(limit, released int) (*Node, []question) {
	// A parent must weigh at least as much as its children, also where their changes cancel out.
	weights := make([]uint64, len(o.paths))
	var shown []pathID
	for id := pathID(len(o.paths) - 1); id > top; id-- {
		p := &o.paths[id]
		weights[id] = max(weights[id], p.total.Bytes, uint64(max(-p.total.Growth, 0)))
		if weights[p.parent] = max(weights[p.parent], weights[id]); p.total.Bytes > 0 && o.isShown(id) {
			shown = append(shown, id)
		}
	}
	slices.SortFunc(shown, func(a, b pathID) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	nodes := make([]*Node, len(o.paths))
	for i, id := range shown[:min(limit, len(shown))] {
		nodes[id] = &Node{Label: o.stepOf(id).label(o.isRoot(id)), Path: o.describe(id), Rank: i + 1, Weight: o.paths[id].total}
	}

	nodes[top] = &Node{Weight: o.paths[top].total}
	var questions []question
	for id := top + 1; int(id) < len(o.paths); id++ {
		parent, node := nodes[o.paths[id].parent], nodes[id]
		if node == nil {
			nodes[id] = parent
			continue
		}
		parent.Children = append(parent.Children, node)
		if o.paths[id].named {
			node.Holder = o.stepOf(id).holderName()
		}
		if o.paths[id].named && node.Rank <= released {
			questions = append(questions, question{o.paths[id].step, []pathID{id}, &node.Release})
		}
	}
	cells := map[*Node][]cell{}
	for _, c := range o.cells[1:] {
		cells[nodes[c.path]] = append(cells[nodes[c.path]], c)
	}
	for node := range nodes[top].All {
		node.Own = o.contents(cells[node], len(cells[node]))
		slices.SortStableFunc(node.Children, func(a, b *Node) int { return cmp.Compare(b.Bytes, a.Bytes) })
	}
	return nodes[top], questions
}

// All yields the node and its descendants, each before its children.
func (n *Node) All(yield func(*Node) bool) { n.each(yield) }

func (n *Node) each(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Children, func(child *Node) bool { return !child.each(yield) })
}
