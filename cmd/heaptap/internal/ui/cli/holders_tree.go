package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
)

// treeNodes is how many paths a printed or exported tree can have.
const treeNodes = 20_000

type treeRow struct {
	*ownership.Node
	depth int
}

// printTree prints the heaviest paths: the first --top, or in a table those with a hundredth of the heap or of its growth.
func (v holdersView) printTree(cmd *cobra.Command, r *ownership.Result) error {
	// A path is as heavy as its heaviest extension, since growth in one child may cancel shrinking in another.
	weights := map[*ownership.Node]int64{}
	nodes := slices.Collect(r.Tree.All)
	for _, node := range slices.Backward(nodes) {
		weights[node] = r.Rank(node.Weight)
		for _, child := range node.Children {
			weights[node] = max(weights[node], weights[child])
		}
	}
	heavierFirst := func(a, b *ownership.Node) int { return cmp.Compare(weights[b], weights[a]) }
	nodes = nodes[1:]
	slices.SortStableFunc(nodes, heavierFirst)
	shown := map[*ownership.Node]bool{}
	for i, node := range nodes {
		if v.top.given || *v.format != table.Plain {
			shown[node] = i < v.top.limit(*v.format, len(nodes))
		} else {
			shown[node] = weights[node] > 0 && 100*weights[node] >= weights[r.Tree]
		}
	}

	var rows []treeRow
	var add func(*ownership.Node, int)
	add = func(parent *ownership.Node, depth int) {
		for _, child := range slices.SortedStableFunc(slices.Values(parent.Children), heavierFirst) {
			if shown[child] {
				rows = append(rows, treeRow{child, depth})
				add(child, depth+1)
			}
		}
	}
	add(r.Tree, 0)
	return printRows(cmd, *v.format, nil, treeColumns(r), rows)
}

func treeColumns(r *ownership.Result) []table.Column[treeRow] {
	return withoutGrowth([]table.Column[treeRow]{
		{Key: "path", Value: func(n treeRow) any { return n.Path }},
		{Key: "holder", Value: func(n treeRow) any { return n.Holder }},
		{Key: "depth", Value: func(n treeRow) any { return n.depth }},
		{Key: "growth", Title: "GROWTH", Value: func(n treeRow) any { return table.SizeChange(n.Growth) }},
		{Key: "bytes", Title: "BYTES", Value: func(n treeRow) any { return table.Size(n.Bytes) }},
		{Key: "objects", Title: "OBJECTS", Value: func(n treeRow) any { return table.Count(n.Objects) }},
		{Title: "PATH", Value: func(n treeRow) any { return strings.Repeat("  ", n.depth) + n.Label }},
	}, r.Compared)
}
