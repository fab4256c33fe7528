package control

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
)

// BenchmarkAttach times the whole command, each time on a new JVM that has no attach socket yet.
func BenchmarkAttach(b *testing.B) {
	// The JVM does not see the library, so it gets a copy.
	hidden := []string{"unshare", "--mount", "sh", "-c", `mount -t tmpfs none "$0" && exec "$@"`, filepath.Dir(jvmtest.Agent(b))}
	jvmtest.CLI(b)
	for _, c := range []struct {
		name         string
		jdk, objects int
		wrapper      []string
	}{
		{"jdk8", 8, held, nil},
		{"jdk25", 25, held, nil},
		{"jdk25-10M", 25, 10_000_000, nil},
		{"jdk25-copy", 25, held, hidden},
	} {
		b.Run(c.name, func(b *testing.B) {
			if c.wrapper != nil && os.Geteuid() != 0 {
				b.Skip("a mount namespace needs root")
			}
			java := []string{jvmtest.JDK(b, c.jdk).Tool("java"), "-XX:+UseG1GC", "-cp", jvmtest.Compile(b, "testdata/attach/Target.java"), "Target"}
			command := slices.Concat(c.wrapper, java)
			var times []float64
			for b.Loop() {
				jvm := jvmtest.StartCommand(b, exec.Command(command[0], command[1:]...))
				jvm.Ask(fmt.Sprint("hold ", c.objects))
				began := time.Now()
				jvmtest.Heaptap(b, "attach", strconv.Itoa(jvm.PID), "engine=hook")
				times = append(times, time.Since(began).Seconds()*1000)
				jvm.Finish()
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[0], "min-ms")
			b.ReportMetric(times[len(times)/2], "median-ms")
			b.ReportMetric(times[len(times)-1], "max-ms")
		})
	}
}
