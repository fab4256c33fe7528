package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
)

func (v holdersView) printHolders(cmd *cobra.Command, r *ownership.Result, incomplete bool) error {
	if *v.format != table.Plain {
		rows := r.Holders
		if r.Rest != (ownership.Weight{}) {
			rows = append(rows, ownership.Holder{Name: "(all others)", Kind: "others", Weight: r.Rest})
		}
		if r.Unreachable.Bytes > 0 {
			rows = append(rows, ownership.Holder{Name: "(unreachable)", Kind: "unreachable", Weight: r.Unreachable})
		}
		return printRows(cmd, *v.format, v.top, holderColumns(r.Compared), rows)
	}
	shown := r.Holders[:v.top.limit(table.Plain, len(r.Holders))]
	if !v.top.given { // a long tail of crumbs would bury the answer
		shown = slices.DeleteFunc(slices.Clone(shown), func(h ownership.Holder) bool { return 100*r.Rank(h.Weight) < r.Rank(shown[0].Weight) })
	}
	out := holderPrinter{bufio.NewWriter(cmd.OutOrStdout()), table.StyleFor(cmd.OutOrStdout()), r}
	out.holders(shown)
	out.rest(shown)
	out.staleLoaders()
	if 10*r.Unreachable.Bytes > r.Live.Bytes {
		reason := "That is garbage, or is held by the fields of Class objects, which a heap dump leaves out and a graph has."
		if incomplete {
			reason = "Its holders may be in the part of the dump that is missing."
		}
		fmt.Fprintf(out, "\nNo root reaches %s. %s\n", table.Size(r.Unreachable.Bytes), reason)
	}
	return out.Flush()
}

type holderPrinter struct {
	*bufio.Writer
	style  table.Style
	result *ownership.Result
}

func (p holderPrinter) holders(holders []ownership.Holder) {
	const widestName = 60
	var nameWidth int
	for _, h := range holders {
		nameWidth = max(nameWidth, min(len(h.Name), widestName))
	}
	numberWidth := len(fmt.Sprint(len(holders)))
	fmt.Fprintln(p)
	for i, h := range holders {
		weight := fmt.Sprintf("%6s %4s", table.Size(h.Bytes), percent(float64(h.Bytes), float64(p.result.Live.Bytes)))
		if p.result.Compared {
			weight = fmt.Sprintf("%7s to %-6s", table.SizeChange(h.Growth), table.Size(h.Bytes))
		}
		name := p.style.Bold(fmt.Sprintf("%-*s", nameWidth, javaname.Printable(h.Name)))
		fmt.Fprintf(p, "%*d. %s  %s  %s %s\n", numberWidth, i+1, weight, name, table.Count(h.ClassObjects), javaname.Printable(javaname.Simple(h.Class)))
		detail := func(label, text string) {
			if text != "" {
				fmt.Fprintf(p, "%*s  %s %s\n", numberWidth, "", p.style.Dim(fmt.Sprintf("%-7s", label)), javaname.Printable(text))
			}
		}
		if h.Path != h.Name {
			detail("path", h.Path)
		}
		if h.Soft {
			detail("soft", "held only softly: the JVM frees it before it runs out of memory")
		}
		detail("keys", prefixed("weak, and kept alive by ", h.KeysHeldBy))
		detail("frees", describeRelease(h))
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func describeRelease(h ownership.Holder) string {
	switch h.Kind {
	case ownership.Classes, ownership.VM:
		return ""
	case ownership.Finalizers:
		return fmt.Sprintf("%s, once the Finalizer thread gets to them", table.Size(h.Frees))
	case ownership.Weak:
		return fmt.Sprintf("%s, at the next collection", table.Size(h.Frees))
	}
	text := table.Size(h.Frees).String() + prefixed("; also held by ", english.WordSeries(h.AlsoHeldBy, "and"))
	if h.FreesWith > h.Frees {
		text += fmt.Sprintf(", and clearing %s frees %s", english.PluralWord(len(h.AlsoHeldBy), "both", "them all"), table.Size(h.FreesWith))
	}
	return text
}

func (p holderPrinter) rest(shown []ownership.Holder) {
	rest := p.result.Rank(p.result.Live)
	for _, h := range shown {
		rest -= p.result.Rank(h.Weight)
	}
	switch {
	case p.result.Compared && len(shown) == 0:
		fmt.Fprintln(p, "No holder grew.")
	case p.result.Compared:
		fmt.Fprintln(p, p.style.Dim(fmt.Sprintf("\n%s in all other holders together. Growth is a leak only if it goes on.", table.SizeChange(rest))))
	case rest > 0:
		fmt.Fprintln(p, p.style.Dim(fmt.Sprintf("\n%s in smaller holders (--top 0 prints them)", table.Size(rest))))
	}
}

func (p holderPrinter) staleLoaders() {
	var all []ownership.StaleLoaders
	for _, h := range p.result.Holders {
		all = append(all, h.Loaders...)
	}
	slices.SortStableFunc(all, func(a, b ownership.StaleLoaders) int { return cmp.Compare(b.Count, a.Count) })
	if len(all) > 0 {
		fmt.Fprintf(p, "\n%s %s\n", p.style.Bold("Stale class loaders"), p.style.Dim("(they repeat another's classes, and no field manages them)"))
	}
	for _, l := range all {
		fmt.Fprintf(p, "   %s %s\n      pinned by %s\n", table.Count(l.Count), javaname.Printable(l.Class), javaname.Printable(l.Path))
	}
}

func holderColumns(compared bool) []table.Column[ownership.Holder] {
	type row = ownership.Holder
	columns := []table.Column[row]{
		{Key: "holder", Value: func(h row) any { return h.Name }},
		{Key: "kind", Value: func(h row) any { return string(h.Kind) }},
		{Key: "path", Value: func(h row) any { return h.Path }},
		{Key: "class", Value: func(h row) any { return h.Class }},
		{Key: "objects", Value: func(h row) any { return h.ClassObjects }},
		{Key: "total_objects", Value: func(h row) any { return h.Objects }},
		{Key: "bytes", Value: func(h row) any { return h.Bytes }},
		{Key: "growth", Value: func(h row) any { return h.Growth }},
		{Key: "frees", Value: func(h row) any { return h.Frees }},
		{Key: "also_held_by", Value: func(h row) any { return h.AlsoHeldBy }},
		{Key: "frees_with_those", Value: func(h row) any { return h.FreesWith }},
		{Key: "soft", Value: func(h row) any { return h.Soft }},
		{Key: "keys_held_by", Value: func(h row) any { return h.KeysHeldBy }},
		{Key: "stale_loaders", Value: func(h row) any {
			loaders := []map[string]any{}
			for _, l := range h.Loaders {
				loaders = append(loaders, map[string]any{"class": l.Class, "count": l.Count, "path": l.Path})
			}
			return loaders
		}},
	}
	return withoutGrowth(columns, compared)
}

func withoutGrowth[R any](columns []table.Column[R], compared bool) []table.Column[R] {
	return slices.DeleteFunc(columns, func(c table.Column[R]) bool { return !compared && strings.EqualFold(cmp.Or(c.Key, c.Title), "growth") })
}
