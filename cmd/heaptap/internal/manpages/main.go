// Command manpages writes a man page for heaptap and for each of its commands into a folder.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages FOLDER")
	}
	if err := doc.GenManTree(cli.NewRoot(), &doc.GenManHeader{Source: "heaptap", Manual: "heaptap manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
