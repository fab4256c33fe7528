package alert

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
)

// The texts of the OutOfMemoryError archive. A part that cannot be had says so in its place.

func summary(h snapshot.Header, description string) string {
	var out strings.Builder
	for _, row := range [][2]string{
		{"Error", "OutOfMemoryError: " + description},
		{"Time", time.Now().Format(time.RFC3339)},
		{"Started", h.Started.Format(time.RFC3339)},
		{"Process", fmt.Sprintf("%d on %s", h.PID, h.Host)},
		{"Main", h.Main},
		{"JVM", h.JVM + " " + h.Version},
		{"Collector", h.Collector},
		{"Max heap", humanize.IBytes(h.MaxHeap)},
	} {
		fmt.Fprintf(&out, "%-10s %s\n", row[0], javaname.Printable(row[1]))
	}
	return out.String()
}

const maxFrames = 256

// dumpThreads streams, since the text for thousands of threads is large, and memory is short.
func dumpThreads(t *jvmti.Thread, to io.Writer) error {
	// Without these, frames only lack their line numbers.
	_ = t.AddCapabilities(jvmti.CanGetSourceFileName, jvmti.CanGetLineNumbers)
	out := bufio.NewWriter(to)
	err := t.InFrame(func() error {
		stacks, err := t.GetAllStackTraces(maxFrames)
		described := map[jvmti.Frame]string{}
		for _, stack := range stacks {
			name, err := t.ThreadName(stack.Thread)
			if err != nil {
				name = err.Error()
			}
			fmt.Fprintf(out, "\"%s\"\n   java.lang.Thread.State: %v\n", javaname.Printable(name), stack.State)
			for _, frame := range stack.Frames {
				if described[frame] == "" {
					text, err := t.DescribeFrame(frame)
					if err != nil {
						text = err.Error()
					}
					described[frame] = javaname.Printable(text)
				}
				fmt.Fprintf(out, "\tat %s\n", described[frame])
			}
			if len(stack.Frames) == maxFrames {
				fmt.Fprintln(out, "\t...")
			}
			fmt.Fprintln(out)
		}
		return err
	})
	if err != nil {
		fmt.Fprintln(out, err)
	}
	return out.Flush()
}

var sizeFlags = []string{
	"InitialHeapSize", "MaxHeapSize", "MaxNewSize", "MaxMetaspaceSize", "CompressedClassSpaceSize",
	"MaxDirectMemorySize", "ReservedCodeCacheSize", "ThreadStackSize",
}

func flagsReport() string {
	vm, err := hotspot.VM()
	if err != nil {
		return err.Error() + "\n"
	}
	var out strings.Builder
	q := vm.Query()
	out.WriteString("In effect:\n")
	for _, name := range sizeFlags {
		if q.Has(name) {
			fmt.Fprintf(&out, "  %s=%d\n", name, q.Word(q.Flag(name)))
		}
	}
	out.WriteString("\nAs given, without the values that may be secret:\n")
	count := q.Int(q.Field("Arguments::_num_jvm_args"))
	for _, argument := range q.Words(q.Word(q.Field("Arguments::_jvm_args_array")), int(count)) {
		// An argument may be too long to read, which must not hide the others.
		text, _ := mem.Reader{ReaderAt: mem.Self{}}.CString(argument)
		fmt.Fprintf(&out, "  %s\n", javaname.Printable(redact(text)))
	}
	if err := q.Err(); err != nil {
		fmt.Fprintln(&out, err)
	}
	return out.String()
}

// redact keeps a JVM argument's name. Of values it keeps only the numbers of -XX flags.
func redact(argument string) string {
	const omitted = "..."
	name, value, hasValue := strings.Cut(argument, "=")
	number := strings.TrimRight(value, "kKmMgGtT")
	switch {
	case !strings.HasPrefix(argument, "-"):
		return omitted
	case strings.HasPrefix(name, "-XX:"):
		if hasValue && strings.Trim(number, "0123456789.") == "" {
			return argument
		}
	case strings.Contains(name, ":") && !strings.HasPrefix(name, "-agent") && !strings.HasPrefix(name, "-javaagent:"):
		name, _, _ = strings.Cut(name, ":")
		return name + ":" + omitted
	}
	if hasValue {
		return name + "=" + omitted
	}
	return name
}

// cgroupFiles is what tells of limits and use, by controller, in either version of cgroups.
var cgroupFiles = []struct {
	controller string
	names      []string
}{
	{"memory", []string{
		"memory.max", "memory.high", "memory.current", "memory.peak", "memory.swap.max", "memory.events", "memory.stat",
		"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.max_usage_in_bytes", "memory.oom_control",
	}},
	{"cpu", []string{"cpu.max"}},
	{"pids", []string{"pids.max", "pids.current"}},
}

func memoryReport() string {
	paths := []string{"/proc/self/status", "/proc/self/limits", "/proc/meminfo", "/proc/self/cgroup"}
	for _, files := range cgroupFiles {
		if folders, _ := limits.CgroupDirs(os.Getpid(), files.controller); len(folders) > 0 {
			for _, name := range files.names {
				paths = append(paths, filepath.Join(folders[0], name))
			}
		}
	}
	var out strings.Builder
	for _, path := range paths {
		if content, err := os.ReadFile(path); err == nil {
			fmt.Fprintf(&out, "== %s\n%s\n", path, content)
		}
	}
	return out.String()
}
