package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/internal/options"
)

// newOptionsTopic is `heaptap help options`.
func newOptionsTopic() *cobra.Command {
	return &cobra.Command{Use: "options", Short: "The agent's options", Long: `The agent's options are key=value pairs with commas between them:

  java -agentpath:libheaptap.so=file=app-%p.htap,top=5 -jar app.jar
  heaptap attach PID file=app-%p.htap,top=5
  heaptap set PID refs=exact

In a path, %p is the process id and %t the time at which the JVM started.
Each option is shown with its default.
` + describeOptions(true)}
}

// describeOptions lists the agent's options. Fixed ones cannot change while it runs.
func describeOptions(withFixed bool) string {
	var help strings.Builder
	for _, option := range options.All() {
		if option.Fixed && !withFixed {
			continue
		}
		fmt.Fprintf(&help, "\n  %s=%s", option.Name, option.Default)
		if option.Fixed {
			help.WriteString("  (cannot change while the agent runs)")
		}
		const indent, width = "\n     ", 90
		column := width
		for word := range strings.FieldsSeq(strings.ReplaceAll(option.Help, "`", "")) {
			if column += 1 + len(word); column > width {
				help.WriteString(indent)
				column = len(indent) + len(word)
			}
			help.WriteString(" " + word)
		}
	}
	return help.String()
}
