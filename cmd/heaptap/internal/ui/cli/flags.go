package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
)

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(word string) error {
	if *c.value = strings.ToLower(strings.TrimSpace(word)); !slices.Contains(c.allowed, *c.value) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

// addChoiceFlag adds a flag that takes one of the allowed words, and completes them.
func addChoiceFlag(cmd *cobra.Command, name, initial, usage string, allowed ...string) *string {
	cmd.Flags().Var(choice{&initial, allowed}, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return &initial
}

// addFormatFlag adds --format, with the formats of table.Write and any others.
func addFormatFlag(cmd *cobra.Command, others ...string) *string {
	return addChoiceFlag(cmd, "format", table.Plain, "output format", append([]string{table.Plain, table.JSON, table.CSV}, others...)...)
}

// topFlag limits the rows. Unless it is given, only a table is cut: programs get every row.
type topFlag struct {
	rows  int
	given bool
}

func addTopFlag(cmd *cobra.Command, tableRows int) *topFlag {
	top := &topFlag{rows: tableRows}
	cmd.Flags().Var(top, "top", fmt.Sprintf("print the first `N` rows, 0 for all (default %d in a table, else all)", tableRows))
	return top
}

func (t *topFlag) String() string { return "" }
func (t *topFlag) Type() string   { return "int" }

func (t *topFlag) Set(text string) error {
	rows, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || rows < 0 {
		return errors.New("give a number of rows, or 0 for all")
	}
	t.rows, t.given = rows, true
	return nil
}

// limit returns how many of total rows to print.
func (t *topFlag) limit(format string, total int) int {
	if t.rows == 0 || !t.given && format != table.Plain {
		return total
	}
	return min(t.rows, total)
}

// printRows prints the first rows, and under a table how many it left out. top may be nil.
func printRows[R any](cmd *cobra.Command, format string, top *topFlag, columns []table.Column[R], rows []R) error {
	shown := len(rows)
	if shown == 0 && format == table.Plain {
		return remarkf(cmd, format, "nothing to list")
	}
	if top != nil {
		shown = top.limit(format, shown)
	}
	if err := table.Write(cmd.OutOrStdout(), format, columns, slices.Values(rows[:shown])); err != nil || shown == len(rows) {
		return err
	}
	return remarkf(cmd, format, "... and %s more (--top 0 prints all)", table.Count(len(rows)-shown))
}

// remarkf prints a line for people above or below a table, and nothing in the other formats.
func remarkf(cmd *cobra.Command, format, text string, args ...any) error {
	if format != table.Plain {
		return nil
	}
	out := cmd.OutOrStdout()
	_, err := fmt.Fprintln(out, table.StyleFor(out).Dim(javaname.Printable(fmt.Sprintf(text, args...))))
	return err
}

// classFilter selects classes by name. Its patterns are no regular expressions, because class
// names are full of '.', '$' and '['.
type classFilter struct{ patterns []*regexp.Regexp }

func addClassFlag(cmd *cobra.Command) *classFilter {
	filter := &classFilter{}
	cmd.Flags().Var(filter, "class", "only classes whose name contains `TEXT`, in any letter case; * matches anything; can be repeated")
	return filter
}

func (f *classFilter) String() string { return "" }
func (f *classFilter) Type() string   { return "string" }

func (f *classFilter) Set(text string) error {
	pattern, err := regexp.Compile("(?s)" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToLower(strings.TrimSpace(text))), `\*`, ".*"))
	f.patterns = append(f.patterns, pattern)
	return err
}

func (f *classFilter) matches(name string) bool {
	if len(f.patterns) == 0 {
		return true
	}
	name = strings.ToLower(name)
	return slices.ContainsFunc(f.patterns, func(p *regexp.Regexp) bool { return p.MatchString(name) })
}
