package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// Grid lays results out with a row for each JDK and a column for each case that any of them has.
// The first row is the heading. A cell that needs explaining has the number of a note.
func Grid(results []Result) (rows [][]string, notes []string) {
	byCollector := slices.SortedStableFunc(slices.Values(results), func(a, b Result) int {
		return slices.Index(jvmrun.Collectors, a.Collector) - slices.Index(jvmrun.Collectors, b.Collector)
	})
	heading := []string{"JDK"}
	for _, r := range byCollector {
		position(&heading, r.Name())
	}
	rows = [][]string{heading}
	var jdks []*jvmrun.JDK
	for _, r := range results {
		row := 1 + position(&jdks, r.JDK)
		if row == len(rows) {
			rows = append(rows, append([]string{r.JDK.Version}, slices.Repeat([]string{"-"}, len(heading)-1)...))
		}
		cell := string(r.Status)
		if r.Reason != "" {
			reason, _, _ := strings.Cut(r.Reason, "\n")
			cell += fmt.Sprintf(" (%d)", 1+position(&notes, reason))
		}
		rows[row][slices.Index(heading, r.Name())] = cell
	}
	return rows, notes
}

// position returns the index of item in list, to which it is added if new.
func position[T comparable](list *[]T, item T) int {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
	return slices.Index(*list, item)
}

// Markdown is the grid as a Markdown table, with its notes as a list below.
func Markdown(results []Result) string {
	rows, notes := Grid(results)
	rows = slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0])))
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
	}
	if len(notes) > 0 {
		text.WriteByte('\n')
	}
	for i, note := range notes {
		fmt.Fprintf(&text, "%d. `%s`\n", i+1, strings.ReplaceAll(note, "`", "'"))
	}
	return text.String()
}
