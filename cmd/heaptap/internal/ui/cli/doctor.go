package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/doctor"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/recording"
)

type doctorFlags struct {
	collectors        *collectorFlag
	jvmOptions        []string
	debugFile, record string
}

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor JAVA_HOME|PID",
		Short: "Print what the agent would patch in a JVM, or what is missing",
		Long: `Print the hook plan for a JVM, or what is missing and the remedy. It only reads.
For a JAVA_HOME it starts a small JVM with each collector. For a PID it reads /proc/PID/mem.
It warns of a limit that leaves no room for the agent, and of a flag that rules out -agentpath,
such as -XX:ArchiveClassesAtExit or -XX:+AutoCreateSharedArchive.

The exit status is 1 if nothing can be hooked.`,
		Example: "  heaptap doctor $JAVA_HOME\n  heaptap doctor 4242",
		Args:    cobra.ExactArgs(1),
	}
	flags := doctorFlags{collectors: addCollectorFlag(cmd)}
	addJVMOptionFlag(cmd, &flags.jvmOptions)
	cmd.Flags().StringVar(&flags.debugFile, "debug-file", "", "the debug `FILE` of a stripped libjvm.so")
	cmd.Flags().StringVar(&flags.record, "record", "", "write the symbols and memory that planning read to `FILE`, for tests to replay")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if pid, err := strconv.Atoi(strings.TrimSpace(args[0])); err == nil {
			return flags.examineProcess(cmd, pid)
		}
		return flags.examineHome(cmd, args[0])
	}
	return cmd
}

func (f *doctorFlags) examineProcess(cmd *cobra.Command, pid int) error {
	// A recording of a real application could hold scraps of its data.
	if len(*f.collectors) > 0 || len(f.jvmOptions) > 0 || f.record != "" {
		return usageErrorf("--collector, --jvm-option and --record need a JAVA_HOME, not a pid")
	}
	jvm, err := attach.Open(pid)
	if err != nil {
		return err
	}
	defer jvm.Close()
	d, err := doctor.Process(pid, f.debugFile)
	if err != nil {
		return err
	}
	defer warnOf(cmd, &d.Warning)
	if err := jvm.CheckRoom(); err != nil && !jvm.HasAgent() {
		defer warnf(cmd, "%v", err)
	}
	if errors.Is(d.Refusal, hook.ErrPatched) && jvm.HasAgent() {
		return printLines(cmd, fmt.Sprintf("JVM %d is hooked already, and has the agent: see `heaptap status %d`", pid, pid))
	}
	if err := printLines(cmd, d.String()); err != nil || d.Refusal == nil {
		return err
	}
	return errReported
}

func (f *doctorFlags) examineHome(cmd *cobra.Command, home string) error {
	jdk, err := jvmrun.Open(home)
	if err != nil {
		return err
	}
	var recordings []*recording.Recording
	var warning string
	defer warnOf(cmd, &warning)
	verdict := errNoSuchCollector
	for _, collector := range f.collectors.chosen() {
		if !jdk.Has(collector) {
			continue
		}
		d, err := doctor.Collector(cmd.Context(), jdk, collector, f.jvmOptions, f.debugFile)
		if err != nil {
			return err
		}
		if d.Recording == nil { // without symbols, the other collectors fare no better
			return cmp.Or(printLines(cmd, "JDK "+jdk.Version+" "+d.String()), errReported)
		}
		warning = cmp.Or(warning, d.Warning)
		d.Recording.Name = string(collector)
		recordings = append(recordings, d.Recording)
		text := d.String()
		if d.Refusal != nil {
			text = string(collector) + " " + text
		}
		if err := printLines(cmd, text+"\n"); err != nil {
			return err
		}
		if d.Refusal == nil {
			verdict = nil
		} else if verdict != nil {
			verdict = errReported
		}
	}
	if f.record == "" || len(recordings) == 0 {
		return verdict
	}
	return cmp.Or(writeOutput(cmd, f.record, "", func(w io.Writer) error { return recording.Write(w, recordings) }), verdict)
}

// warnOf is deferred, so that a warning does not scroll away above a long plan.
func warnOf(cmd *cobra.Command, warning *string) {
	if *warning != "" {
		warnf(cmd, "%s", *warning)
	}
}

// printLines prints text of which parts come from another process.
func printLines(cmd *cobra.Command, text string) error {
	for line := range strings.Lines(text) {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), javaname.Printable(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
}
