package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/launch"
	"github.com/heaptap/heaptap/snapshot"
)

// suspectsOfRun is how many suspects `heaptap run` prints for each JVM.
const suspectsOfRun = 10

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command with the agent in its JVMs, and end with their verdicts",
		Long: `Run a command with the agent in each JVM that it starts, by way of JAVA_TOOL_OPTIONS, and end with
the verdict of heaptap leaks on each. The agent forces a collection every 2 seconds, so this is for
tests, not for production. A JVM that ran too briefly for a verdict is passed over.

Signals go on to the command. If it fails, its exit status is that of heaptap run. The agent is
stopped in any JVM that outlives the command, such as a build daemon.`,
		Example: "  heaptap run --fail -- java -jar app.jar\n  heaptap run --fail --from 5 --ignore Catalog.byId -o reports -- mvn test",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().SetInterspersed(false) // what follows the command's name is the command's
	library, flags := addLibraryFlag(cmd), addVerdictFlags(cmd)
	output := cmd.Flags().StringP("output", "o", "", "keep the files in a new folder inside `FOLDER` (default: a temporary one, kept if there is something to see)")
	extra := cmd.Flags().String("options", "", "more `OPTIONS` for the agent, such as interval=30s for a long test")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := launch.CheckOptions(*extra); err != nil {
			return usageError{err}
		}
		agent, err := attach.FindLibrary(*library)
		if err != nil {
			return err
		}
		folder, err := launch.NewFolder(*output, agent, *extra)
		if err != nil {
			return err
		}
		failure := runChild(cmd, args, folder.Environ(os.Environ()))
		if errors.Is(failure, errNotStarted) {
			return errors.Join(failure, os.RemoveAll(folder.Path))
		}
		verdict := conclude(cmd, folder, flags, *output != "" || failure != nil)
		return cmp.Or(failure, verdict)
	}
	return cmd
}

// conclude stops the agents and prints the verdicts. It returns the error that gives their exit status.
func conclude(cmd *cobra.Command, folder *launch.Folder, flags *verdictFlags, keep bool) error {
	if err := folder.StopAgents(cmd.Context()); err != nil {
		warnf(cmd, "warning: %v", err)
	}
	for _, message := range folder.TakeMessages() {
		warnf(cmd, "%s", message)
	}
	verdicts, err := judgeFolder(cmd, folder, flags)
	err = errors.Join(err, printVerdicts(cmd, verdicts, folder.JVMs))

	var results []leaks.Result
	for _, v := range verdicts {
		results = append(results, v.Result)
		keep = keep || v.State != leaks.Healthy && v.State != leaks.TooLittleData
	}
	if err != nil || keep && len(verdicts) > 0 {
		warnf(cmd, "the files are in %s", folder.Path)
	} else {
		err = os.RemoveAll(folder.Path)
	}
	if err != nil {
		warnf(cmd, "%v", err)
		return errReported
	}
	return flags.status(results...)
}

// exitStatus gives that exit status without a message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// The statuses that a shell gives.
const (
	cannotExecute exitStatus = 126
	notFound      exitStatus = 127
	bySignal      exitStatus = 128 // plus the signal's number
)

var errNotStarted = errors.New("the command did not start")

// runChild runs a command to its end, and returns its failure as an exitStatus.
func runChild(cmd *cobra.Command, args, environment []string) error {
	child := exec.Command(args[0], args[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = environment, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, heeded(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)...)
	defer close(signals)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		warnf(cmd, "%v", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return errors.Join(errNotStarted, notFound)
		}
		return errors.Join(errNotStarted, cannotExecute)
	}
	go func() {
		for s := range signals {
			if !hasReachedChild(s, child.Process.Pid) {
				_ = child.Process.Signal(s) // it may have ended
			}
		}
	}()

	err := child.Wait()
	failed, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status := failed.Sys().(syscall.WaitStatus); status.Signaled() {
		return bySignal + exitStatus(status.Signal())
	}
	return exitStatus(failed.ExitCode())
}

// hasReachedChild reports whether a signal is one that the terminal's keys send to its whole foreground
// group, and the child is in that group. Many programs take a second Ctrl-C as an order to skip their clean-up.
func hasReachedChild(s os.Signal, pid int) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	group, groupErr := unix.Getpgid(pid)
	return err == nil && groupErr == nil && int(foreground) == group
}

// jvmVerdict is the verdict on one of the command's JVMs.
type jvmVerdict struct {
	leaks.Result
	header *snapshot.Header
}

// judgeFolder judges each JVM that left a record, in the order of their starts.
func judgeFolder(cmd *cobra.Command, folder *launch.Folder, flags *verdictFlags) (verdicts []jvmVerdict, err error) {
	for _, file := range folder.Histories() {
		err = errors.Join(err, withHistory(cmd, file, func(h *snapshot.History) error {
			for _, run := range h.Runs() {
				verdicts = append(verdicts, jvmVerdict{flags.judge(h, run, 0), run.Header})
			}
			return nil
		}))
	}
	slices.SortFunc(verdicts, func(a, b jvmVerdict) int { return a.header.Started.Compare(b.header.Started) })
	return verdicts, err
}

func printVerdicts(cmd *cobra.Command, verdicts []jvmVerdict, jvms int) error {
	out := cmd.OutOrStdout()
	judged := slices.DeleteFunc(slices.Clone(verdicts), func(v jvmVerdict) bool { return v.State == leaks.TooLittleData })
	for _, v := range judged {
		fmt.Fprintf(out, "\n== %s (pid %d)\n", javaname.Printable(cmp.Or(v.header.Main, "JVM")), v.header.PID)
		if err := printVerdict(out, v.Result, min(len(v.Suspects), suspectsOfRun), "`heaptap leaks FILE --top 0`"); err != nil {
			return err
		}
	}
	var err error
	switch brief := jvms - len(judged); {
	case jvms == 0:
		_, err = fmt.Fprintln(out, "too little data: no JVM loaded the agent; the command must start one, and pass JAVA_TOOL_OPTIONS on to it")
	case len(judged) == 0:
		most := 0
		for _, v := range verdicts {
			most = max(most, v.Snapshots)
		}
		_, err = fmt.Fprintf(out, "too little data: a verdict takes %d snapshots, and no JVM had more than %d; let it run longer, or lower the interval, as in --options interval=1s\n", snapshot.TrendSnapshots, most)
	case brief > 0:
		_, err = fmt.Fprintf(out, "\nJVMs that ran too briefly for a verdict: %d\n", brief)
	}
	return err
}
