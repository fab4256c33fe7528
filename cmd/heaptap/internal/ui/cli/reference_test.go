package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var updateReference = flag.Bool("update", false, "rewrite docs/commands.md")

const referenceIntroduction = `# Commands

<!-- Generated from the commands' help by "make docs". -->

Exit status: 0 success, 1 failure, 2 wrong usage. Warnings and errors go to stderr.

` + "`FILE`" + ` is a snapshot file, which is read together with its rotated files, an OutOfMemoryError archive,
or a [HeapStats file](reference.md#coming-from-heapstats). It may still be being written. Snapshots count from 1.

| Format | Rows | Sizes and times | Names |
|---|---|---|---|
| table | the first few | rounded, 1 kB = 1,000 bytes; local time | control characters are escaped |
| json | all, as an array of objects | bytes; RFC 3339 in UTC | exact |
| csv | all, after a line of keys | as in JSON | as in a table; an apostrophe precedes what a spreadsheet would take for a formula |

Colour is used only on a terminal, and not if ` + "`NO_COLOR`" + ` is set.

`

func reference() string {
	root := NewRoot()
	root.InitDefaultCompletionCmd()
	var index, sections strings.Builder
	index.WriteString("| Command | What it does |\n|---|---|\n")
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			fmt.Fprintf(&index, "| [%s](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
			fmt.Fprintf(&sections, "\n## %s\n\n```text\n%s\n```\n", cmd.Name(), helpText(cmd))
		}
	}
	return referenceIntroduction + index.String() + sections.String()
}

func helpText(cmd *cobra.Command) string {
	var help strings.Builder
	cmd.SetOut(&help)
	cmd.HelpFunc()(cmd, nil)
	return strings.TrimSpace(help.String())
}

func TestTheCommandsPageIsCurrent(t *testing.T) {
	const path = "../../../../../docs/commands.md"
	if *updateReference {
		if err := os.WriteFile(path, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != reference() {
		t.Errorf("docs/commands.md is stale (%v): run make docs", err)
	}
}
