package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/internal/javaname"
)

// progress is a line on a terminal that shows how far long work has come. Quick work shows none.
type progress struct {
	terminal io.Writer // nil if there is none
	label    string
	next     time.Time
	shown    bool
}

const eraseLine = "\r\x1b[K"

func startProgress(cmd *cobra.Command, label string) *progress {
	const quick = 500 * time.Millisecond
	p := &progress{label: javaname.Printable(label), next: time.Now().Add(quick)}
	if table.IsTerminal(cmd.ErrOrStderr()) {
		p.terminal = cmd.ErrOrStderr()
	}
	return p
}

// show takes the share of the work that is done.
func (p *progress) show(done float64) {
	const interval, widestLabel = 100 * time.Millisecond, 70 // a line that wraps cannot be erased
	if now := time.Now(); p.terminal != nil && now.After(p.next) {
		fmt.Fprintf(p.terminal, "%s%3.0f%% %.*s", eraseLine, 100*done, widestLabel, p.label)
		p.next, p.shown = now.Add(interval), true
	}
}

func (p *progress) end() {
	if p.shown {
		fmt.Fprint(p.terminal, eraseLine)
	}
}

// showText is show for work that describes its own progress.
func (p *progress) showText(text string) {
	if time.Now().After(p.next) {
		fmt.Fprintf(p.terminal, "%s%.75s", eraseLine, javaname.Printable(text))
		p.shown = true
	}
}
