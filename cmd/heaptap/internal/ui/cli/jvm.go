package cli

import (
	"context"
	"fmt"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/attach"
)

// jvmAction is a command's work on the JVM that its first argument names. It gets the other arguments.
type jvmAction func(ctx context.Context, jvm *attach.JVM, args []string) error

// onJVM gives cmd a --timeout flag and the completion of pids, and returns the function that runs it.
// A signal cancels the action, which then removes its files; a second one ends the process.
func onJVM(cmd *cobra.Command, patience time.Duration, action jvmAction) func(*cobra.Command, []string) error {
	timeout := cmd.Flags().Duration("timeout", patience, "how long to wait for the JVM")
	cmd.ValidArgsFunction = completePID
	return func(cmd *cobra.Command, args []string) error {
		pid, err := strconv.Atoi(strings.TrimSpace(args[0]))
		if err != nil || pid <= 0 {
			return usageErrorf("%q is not a process id; `heaptap status` lists the JVMs", args[0])
		}
		if *timeout <= 0 {
			return usageErrorf("--timeout must be more than 0")
		}
		interruptible, stop := signal.NotifyContext(cmd.Context(), heeded(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)...)
		defer stop()
		context.AfterFunc(interruptible, stop)
		defer cmd.SetContext(cmd.Context())
		cmd.SetContext(interruptible) // tells writeOutput that signals are handled
		ctx, cancel := context.WithTimeoutCause(interruptible, *timeout,
			fmt.Errorf("gave up after %v; it may be stopped or in a long pause, and --timeout waits longer", *timeout))
		defer cancel()
		jvm, err := attach.OpenContext(ctx, pid)
		if err != nil {
			return err
		}
		defer jvm.Close()
		jvm.Progress = progressPrinter(cmd)
		return action(ctx, jvm, args[1:])
	}
}

// progressPrinter prints what a slow command is waiting for, when that changes. A quick one prints nothing.
func progressPrinter(cmd *cobra.Command) func(string) {
	const quiet = 2 * time.Second
	printed, printedAt := "", time.Now()
	return func(progress string) {
		if progress != printed && time.Since(printedAt) > quiet {
			warnf(cmd, "%s", progress)
			printed, printedAt = progress, time.Now()
		}
	}
}

func completePID(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var pids []cobra.Completion
	if len(args) == 0 {
		jvms, _, _ := attach.List()
		for _, jvm := range jvms {
			pids = append(pids, cobra.CompletionWithDesc(strconv.Itoa(jvm.PID), javaname.Printable(jvm.Main)))
		}
	}
	return pids, cobra.ShellCompDirectiveNoFileComp
}

func addLibraryFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("library", "", "the agent's `FILE` (default: "+attach.LibraryName+" beside heaptap, or in ../lib/heaptap)")
}
