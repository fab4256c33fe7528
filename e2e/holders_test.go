package e2e

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

type holderRow struct {
	Holder, Path, Class   string
	Objects, Bytes, Frees uint64
	Growth                int64
	AlsoHeldBy            []string `json:"also_held_by"`
	StaleLoaders          []struct {
		Count int
		Path  string
	} `json:"stale_loaders"`
}

func holdersOf(t *testing.T, args ...string) (rows []holderRow) {
	t.Helper()
	if err := json.Unmarshal([]byte(jvmtest.Heaptap(t, append([]string{"holders", "--format", "json", "--pause"}, args...)...)), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

func holderNamed(t *testing.T, rows []holderRow, name string) holderRow {
	t.Helper()
	i := slices.IndexFunc(rows, func(r holderRow) bool { return r.Holder == name })
	if i < 0 {
		t.Fatalf("%s is no holder: %+v", name, rows[:min(len(rows), 10)])
	}
	return rows[i]
}

// The oracle for frees is the JVM's histogram before and after the field is cleared.
func TestHoldersOfAJVMWithoutTheAgent(t *testing.T) {
	classes := jvmtest.Compile(t, "testdata/holders")
	for major, collector := range map[int]jvmrun.Collector{8: jvmrun.Parallel, 17: jvmrun.G1, 25: jvmrun.Serial} {
		t.Run("jdk"+strconv.Itoa(major), func(t *testing.T) {
			jvm := jvmtest.Start(t, jvmtest.JDK(t, major), collector, "-XX:MarkSweepDeadRatio=0", "-Xmx256m", "-cp", classes, "com.shop.App")
			jvm.Expect("ready")
			liveBytes := func() float64 { return float64(jvm.Histogram().Total().Bytes) }
			t.Setenv("TMPDIR", t.TempDir())
			rows := holdersOf(t, strconv.Itoa(jvm.PID))
			if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "*")); len(left) > 0 {
				t.Errorf("the command left %v", left)
			}

			first := rows[0]
			if first.Path != "static com.shop.App.CONTEXT > Context.beans > AuditService.pending" || first.Class != "java.util.HashMap" || first.Objects != 30_000 {
				t.Errorf("the first holder is %+v", first)
			}
			byID := holderNamed(t, rows, "com.shop.Sessions.byId")
			if !slices.Equal(byID.AlsoHeldBy, []string{"com.shop.Sessions.byUser"}) || byID.Objects != 5000 {
				t.Errorf("the sessions' holder is %+v", byID)
			}
			for name, path := range map[string]string{
				"com.shop.App.BUFFER": `thread "worker" > Thread.threadLocals > ThreadLocal App.BUFFER`,
				"com.shop.App.work":   `thread "worker" > local in com.shop.App.work (App.java:`,
			} {
				if r := holderNamed(t, rows, name); !strings.HasPrefix(r.Path, path) || r.Frees < 2_000_000 {
					t.Errorf("%s is %+v", name, r)
				}
			}
			stale := holderNamed(t, rows, "java.lang.Class.classValueMap").StaleLoaders
			if len(stale) != 1 || stale[0].Count != 1 || !strings.HasPrefix(stale[0].Path, "class java.lang.String > Class.classValueMap > ") {
				t.Errorf("the stale loaders are %+v", stale)
			}

			for field, frees := range map[string]uint64{"pending": first.Frees, "byId": byID.Frees} {
				const restless = 20_000 // what reading a command and answering jcmd may allocate
				before := liveBytes()
				jvm.Ask(field)
				if freed := before - liveBytes(); math.Abs(freed-float64(frees)) > restless {
					t.Errorf("clearing %s freed %.0f bytes, not %d", field, freed, frees)
				}
			}
		})
	}
}
