package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/attach"
)

// liveGraphs takes the graphs of a running JVM for holders. Their files have no names, so none is ever left behind.
type liveGraphs struct {
	capture captureFlags
	dump    dumpFlags
	wait    *time.Duration
	sources []*graphs.Source
}

// liveFlags are the flags that mean nothing for a file.
var liveFlags = []string{"wait", "dump", "dump-dir", "pause", "no-fork", "library", "timeout"}

func addLiveGraphs(cmd *cobra.Command) *liveGraphs {
	return &liveGraphs{
		capture: addCaptureFlags(cmd), dump: addDumpFlags(cmd),
		wait: cmd.Flags().Duration("wait", 0, "take two graphs this far apart, and say where the heap grew"),
	}
}

// take adds a graph to the sources.
func (l *liveGraphs) take(ctx context.Context, cmd *cobra.Command, jvm *attach.JVM) error {
	take := l.trace
	if *l.dump.wanted {
		take = l.dump.take
	}
	source, err := take(ctx, cmd, jvm)
	if errors.Is(err, attach.ErrCannotTrace) {
		return fmt.Errorf("%w\n`heaptap holders %d --dump` uses the JVM's own heap dump instead, which stops it for longer", err, jvm.PID)
	} else if err != nil {
		return err
	}
	l.sources = append(l.sources, source)
	return nil
}

func (l *liveGraphs) trace(ctx context.Context, cmd *cobra.Command, jvm *attach.JVM) (*graphs.Source, error) {
	file, err := os.CreateTemp("", ".heaptap-*")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can hold the graph", err)
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = l.capture.request(ctx, cmd, jvm, requestWithin(os.TempDir()), file)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return graphs.OfDeleted(file, fmt.Sprintf("the graph of JVM %d", jvm.PID), graph.Header{PID: jvm.PID, Time: time.Now()}), nil
}

func (l *liveGraphs) close() {
	for _, source := range l.sources {
		_ = source.Close() // it was only read
	}
}
