package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/graphs"
	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/table"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/jvm/attach"
)

// dumpFlags ask for the JVM's own heap dump, which needs no agent.
type dumpFlags struct {
	wanted *bool
	place  *string
}

func addDumpFlags(cmd *cobra.Command) dumpFlags {
	return dumpFlags{
		cmd.Flags().Bool("dump", false, "use the JVM's own heap dump, which works on every HotSpot but stops it for seconds; the dump is not kept"),
		cmd.Flags().String("dump-dir", "", "with --dump, write it under `FOLDER`, named as the JVM sees it (default: /tmp, /var/tmp or its working folder)"),
	}
}

// take has the JVM dump its heap. The file is deleted at once, and its space is free when the source is closed.
func (f dumpFlags) take(ctx context.Context, cmd *cobra.Command, jvm *attach.JVM) (*graphs.Source, error) {
	if *f.place != "" && !path.IsAbs(*f.place) {
		return nil, usageErrorf("--dump-dir takes an absolute path, as the JVM sees it")
	}
	header := graph.Header{Time: time.Now(), PID: jvm.PID, Trigger: graph.HeapDump}
	progress := startProgress(cmd, "the JVM is writing its heap dump")
	file, err := jvm.Dump(ctx, attach.DumpOptions{Place: *f.place, Progress: progress.show, Announce: func(plan attach.DumpPlan) {
		for _, folder := range plan.Swept {
			warnf(cmd, "deleted the heap dump that a killed run left in %s", folder)
		}
		const precision = 100 * time.Millisecond
		warnf(cmd, "JVM %d has %s of heap in use: its dump is likely to pause it for up to %v, and to take up to %s in %s until it is read",
			jvm.PID, table.Size(plan.HeapUsed), plan.Pause.Truncate(precision)+precision, table.Size(plan.Size), plan.Folder)
		header.MaxHeap = plan.MaxHeap
	}})
	if progress.end(); errors.Is(err, attach.ErrNoDumpPlace) {
		return nil, fmt.Errorf("%w\nmake room, or name another folder with --dump-dir", err)
	} else if err != nil {
		return nil, err
	}
	summary := jvm.Summary()
	header.Main, header.Version = summary.Main, summary.Version
	return graphs.OfDeleted(file, fmt.Sprintf("the heap dump of JVM %d", jvm.PID), header), nil
}
