package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

func TestExampleVisitorRunsOnEveryCollector(t *testing.T) {
	t.Parallel()
	const header = 16
	var want strings.Builder
	for i := range 10 {
		fmt.Fprintf(&want, "%d bytes: %q\n", (10-i)<<20+header, []string{"long[]", "short[]"}[i%2])
	}
	library, classes := jvmtest.Make(t, "build/liblargestarrays.so"), jvmtest.Compile(t, "testdata/example/Arrays.java")
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}
	jvmtest.EachCase(t, []int{8, 21, 25}, collectors, func(t *testing.T, c matrix.Case) {
		file := filepath.Join(t.TempDir(), "example.htap")
		args := []string{"-Xms512m", "-Xmx512m", "-agentpath:" + library + "=engine=hook,file=" + file, "-cp", classes, "Arrays"}
		if c.Kind == snapshot.Concurrent {
			args = append([]string{"-XX:+ExplicitGCInvokesConcurrent"}, args...)
		}
		jvm := jvmtest.Start(t, c.JDK, c.Collector, args...)
		jvm.Expect("ready")
		testenv.Eventually(t, "the ten arrays", func() bool { return strings.HasSuffix(jvm.Stderr(), want.String()) })
		jvm.Finish()

		// The built-in census runs beside the example's visitor.
		snapshots := jvmtest.Snapshots(t, file)
		for _, row := range snapshots[len(snapshots)-1].Classes {
			if row.Class.Name == "short[]" && row.Bytes >= (9+7+5+3+1)<<20 {
				return
			}
		}
		t.Error("the snapshot lacks the arrays")
	})
}
