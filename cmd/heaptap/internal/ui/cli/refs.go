package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/refs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

func newRefsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refs FILE CLASS",
		Short: "Print who refers to a class, and what it refers to, by field",
		Long: `Print who refers to a class, and what it refers to, as two trees by field. The heaviest field
comes first, unless another has grown by more than sampling explains. A field weighs what it refers
to, and what was found inside that container. CLASS needs no package where that is unambiguous.
A row that names a container counts what lies inside it. ~ marks an estimate, > a lower bound.
Sizes are shallow, once per reference. Deeper rows count all instances of their class.
FILE can also be a graph or a heap dump, whose counts are exact.`,
		Example: "  heaptap refs app.htap com.shop.Cart\n  heaptap refs app.htap 'byte[]' --depth 3 --since -2",
		Args:    cobra.ExactArgs(2),
	}
	format, top, at := addFormatFlag(cmd), addTopFlag(cmd, 8), addAtFlag(cmd)
	cmd.Flag("top").Usage = "print the first `N` fields of each class, 0 for all (default 8 in a table, else all)"
	since := addSnapshotFlag(cmd, "since", "show the growth since snapshot `N` (default: the process's first with references)")
	depth := cmd.Flags().Uint("depth", 0, "follow `N` references from the class (default 2 in a table, else 1)")
	order := addChoiceFlag(cmd, "sort", string(refs.Auto), "put first the fields with most of this; auto is growth beyond its error, then bytes",
		string(refs.Auto), string(refs.ByWeight), string(refs.ByGrowth), string(refs.ByReferences))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		forPeople := *format == table.Plain
		if *depth == 0 && forPeople {
			*depth = 2
		}
		return withSnapshots(cmd, args[0], func(h *snapshot.History) error {
			first, last, graph, err := compareReferences(h, since, at)
			if err != nil {
				return err
			}
			class, err := findClass(graph.Classes(), args[1])
			if err != nil {
				return err
			}
			graph.Sort(refs.Order(*order))
			var rows []refRow
			var tree refs.Link
			for _, direction := range []refs.Direction{refs.Referrers, refs.Referents} {
				tree = graph.Tree(class, direction, int(min(max(*depth, 1), math.MaxInt32)), top.limit(*format, math.MaxInt))
				if forPeople {
					rows = append(rows, refRow{label: treeTitle(tree, direction)})
				}
				rows = appendLinks(rows, tree, direction, 1, "", forPeople)
			}
			change := ""
			if first != last {
				change = fmt.Sprintf(" (%s since snapshot %d)", table.CountChange(tree.CountChange), first.Index)
			}
			err = remarkf(cmd, *format, "%s: %s objects%s, %s, in %s", class, table.Count(tree.Count), change, table.Size(tree.Bytes), describeSnapshot(last))
			if err != nil {
				return err
			}
			return printRows(cmd, *format, nil, refColumns, rows)
		})
	}
	return cmd
}

func compareReferences(h *snapshot.History, since, at *atFlag) (first, last *snapshot.Entry, _ *refs.Graph, err error) {
	last, after, err := at.load(h, refs.Parts)
	if err != nil {
		return nil, nil, nil, err
	}
	var before *snapshot.Snapshot
	switch {
	case *since == 0 && len(h.Entries()) == 1: // a graph's references take long to count
		first, before = last, after
	case *since == 0:
		earlier := slices.DeleteFunc(h.RunOf(last.Header).Entries, func(e *snapshot.Entry) bool { return e.Refs == snapshot.RefsOff })
		first, before, err = loadFirst(h, append(earlier, last), refs.Parts)
	default:
		first, before, err = since.load(h, refs.Parts)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	for _, e := range []*snapshot.Entry{last, first} {
		if e.Refs == snapshot.RefsOff {
			return nil, nil, nil, fmt.Errorf("snapshot %d has no references; run the agent with refs=sampled, or `heaptap set PID refs=sampled`", e.Index)
		}
	}
	return first, last, refs.Compare(before, after), nil
}

// findClass takes a name as people type it: in full, as jcmd prints it, or without its package.
func findClass(classes []string, typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	for _, name := range []string{javaname.Stable(typed), javaname.Stable(javaname.Source(typed))} {
		if slices.Contains(classes, name) {
			return name, nil
		}
	}
	fold := strings.NewReplacer("$", ".", "/", ".")
	wanted := "." + fold.Replace(strings.ToLower(typed))
	var same, similar []string
	for _, class := range classes {
		if name := "." + fold.Replace(strings.ToLower(class)); strings.HasSuffix(name, wanted) {
			same = append(same, class)
		} else if strings.Contains(name, wanted[1:]) {
			similar = append(similar, class)
		}
	}
	examples := func(names []string) string {
		slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		return strings.Join(names[:min(len(names), 5)], ", ")
	}
	switch {
	case len(same) == 1:
		return same[0], nil
	case len(same) > 1:
		return "", fmt.Errorf("%q is ambiguous; give its package, as in %s", typed, examples(same))
	case len(similar) > 0:
		return "", fmt.Errorf("no class is named %q; these are similar: %s", typed, examples(similar))
	}
	return "", fmt.Errorf("no class is named %q; `heaptap histo` lists the classes", typed)
}

func treeTitle(tree refs.Link, direction refs.Direction) string {
	switch {
	case direction == refs.Referents:
		return "holds"
	case len(tree.Further) > 0:
		return "held by"
	case tree.Count == 0:
		return "no instances; its static fields are roots"
	}
	return "held by no field that was read: by a root such as a thread's stack, or by too few objects to be sampled"
}

// describeEdge spells the field, the container in it if there is one, and the class at the end.
func describeEdge(e refs.Edge) string {
	hops := []string{e.Name()}
	if e.Field.Kind == snapshot.StaticField {
		hops[0] = "static " + hops[0]
	}
	if e.Container != "" {
		hops = append(hops, fmt.Sprintf("%s (%s %s)", javaname.Simple(e.Container), table.Count(e.Entries), english.PluralWord(int(e.Entries), "entry", "entries")))
	}
	return strings.Join(append(hops, javaname.Simple(e.To)), " -> ")
}

// refRow is a link, or in a table a line of text.
type refRow struct {
	*refs.Link
	direction refs.Direction
	depth     int
	label     string
}

func appendLinks(rows []refRow, parent refs.Link, direction refs.Direction, depth int, indent string, forPeople bool) []refRow {
	for i, link := range parent.Further {
		branch, below := "├─ ", "│  "
		if i == len(parent.Further)-1 && parent.Omitted == 0 {
			branch, below = "└─ ", "   "
		}
		label := describeEdge(link.Edge)
		if link.Field.Name != "" && link.From != link.Field.Owner {
			label += " (in " + link.From + ")"
		}
		if kind := link.Field.Kind; kind >= snapshot.SoftReferent && kind <= snapshot.PhantomReferent {
			label += " [" + fieldKinds[kind] + "]"
		}
		rows = append(rows, refRow{&link, direction, depth, indent + branch + label})
		rows = appendLinks(rows, link, direction, depth+1, indent+below, forPeople)
	}
	if forPeople && parent.Omitted > 0 {
		rows = append(rows, refRow{label: fmt.Sprintf("%s└─ %d more (--top 0 prints all)", indent, parent.Omitted)})
	}
	return rows
}

var fieldKinds = map[snapshot.FieldKind]string{
	snapshot.InstanceField: "instance", snapshot.StaticField: "static", snapshot.ArrayElement: "element",
	snapshot.SoftReferent: "soft", snapshot.WeakReferent: "weak", snapshot.PhantomReferent: "phantom", snapshot.UnknownField: "unknown",
}

// ofLink leaves a column blank in the lines of text.
func ofLink(value func(*refs.Link) any) func(refRow) any {
	return func(r refRow) any {
		if r.Link == nil {
			return ""
		}
		return value(r.Link)
	}
}

var refColumns = []table.Column[refRow]{
	{Key: "direction", Value: func(r refRow) any { return string(r.direction) }},
	{Key: "depth", Value: func(r refRow) any { return r.depth }},
	{Key: "from", Value: func(r refRow) any { return r.From }},
	{Key: "field", Value: func(r refRow) any { return r.Name() }},
	{Key: "kind", Value: func(r refRow) any { return fieldKinds[r.Field.Kind] }},
	{Key: "container", Value: func(r refRow) any { return r.Container }},
	{Key: "to", Value: func(r refRow) any { return r.To }},
	{Key: "references", Title: "REFERENCES", Value: ofLink(func(l *refs.Link) any { return table.Count(l.Count) })},
	{Title: " ", Value: ofLink(func(l *refs.Link) any {
		switch {
		case l.LowerBound:
			return ">"
		case l.Estimate:
			return "~"
		}
		return ""
	})},
	{Key: "references_change", Title: "CHANGE", Value: ofLink(func(l *refs.Link) any { return table.CountChange(l.CountChange) })},
	{Key: "bytes", Title: "BYTES", Value: ofLink(func(l *refs.Link) any { return table.Size(l.Bytes) })},
	{Key: "bytes_change", Title: "CHANGE", Value: ofLink(func(l *refs.Link) any { return table.SizeChange(l.BytesChange) })},
	{Key: "exact", Value: func(r refRow) any { return !r.Estimate }},
	{Key: "weight", Title: "WEIGHT", Value: ofLink(func(l *refs.Link) any { return table.Size(l.Weight) })},
	{Title: "FIELD", Value: func(r refRow) any { return r.label }},
}
