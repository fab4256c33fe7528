package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/snapshot"
)

func newSnapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot PID",
		Short: "Take a snapshot of a running JVM now, and print its largest classes",
		Long: `Take a snapshot of a running JVM now, wait for it, and print its largest classes.
It uses a concurrent cycle where the collector has one, and says when it has to force a full GC.
Where no agent is active, one is attached for this snapshot only, and no file is kept.`,
		Example: "  heaptap snapshot 4242\n  heaptap snapshot 4242 --class com.shop --format json",
		Args:    cobra.ExactArgs(1),
	}
	view, library := addHistoFlags(cmd), addLibraryFlag(cmd)
	cmd.RunE = onJVM(cmd, 10*time.Minute, func(ctx context.Context, jvm *attach.JVM, _ []string) error {
		taken, err := jvm.Snapshot(ctx, *library)
		if err != nil {
			return err
		}
		defer taken.Content.Close()
		if taken.Notice != "" {
			warnf(cmd, "%s", taken.Notice)
		}
		if taken.OneOff {
			warnf(cmd, "the agent ran for this snapshot only; `heaptap attach %d` keeps a history", jvm.PID)
		}
		info, err := taken.Content.Stat()
		if err != nil {
			return err
		}
		h, err := snapshot.ReadAt(jvm.HostPath(taken.File), taken.Content, info.Size())
		if err != nil {
			return err
		}
		e, s, err := new(atFlag).load(h, snapshot.Classes)
		if err != nil {
			return err
		}
		return view.print(cmd, fmt.Sprintf("JVM %d at %s (%s)", jvm.PID, e.Time.Local().Format(time.DateTime), e.Kind), e, s)
	})
	return cmd
}
