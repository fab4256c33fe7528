// Command heaptap reads the agent's snapshot files and controls the agent in running JVMs.
package main

import (
	"os"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
