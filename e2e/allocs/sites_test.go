package allocs

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// mix is what 100 rounds of Allocator's command of that name allocate.
var mix = []struct {
	class, method string
	size, objects uint64
}{
	{"byte[]", ".tiny", 32, 100_000},
	{"int[]", ".small", 1024, 3000},
	{"long[]", ".large", 80_000, 50},
	{"char[]", ".huge", 2_000_000, 2},
}

func TestSampledEstimatesAreWithinATenth(t *testing.T) {
	collectors := []jvmrun.Collector{jvmrun.Serial, jvmrun.G1}
	jvmtest.EachCollector(t, []int{11, 17, 21, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		s := start(t, jdk, collector, "alloc=on")
		s.Ask("mix 30000")
		s.finish()
		rows := s.allocs()
		for _, m := range mix {
			got := sum(rows, m.class, m.method)
			within(t, m.class, got.Bytes, 300*m.objects*m.size, 0.1)
			if got.Exact || got.Thread != "main" {
				t.Errorf("%s: %+v", m.class, got)
			}
		}
	})
}

func TestLiveBytesFollowTheObjects(t *testing.T) {
	collectors := []jvmrun.Collector{jvmrun.Parallel, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}
	jvmtest.EachCollector(t, []int{11, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		// Checking a weak reference loads it strongly, which keeps its object through a concurrent cycle.
		var flags []string
		if collector == jvmrun.Parallel {
			flags = append(flags, "-Xcheck:jni")
		}
		s := start(t, jdk, collector, "alloc=on", flags...)
		s.Ask("keep 60000 1024")
		s.Ask("mix 500")
		s.snapshot()
		rows := s.allocs()
		within(t, "what is kept", sum(rows, "short[]", ".keep").LiveBytes, 60000*1024, 0.15)
		within(t, "live garbage", sum(rows, "int[]", ".small").LiveBytes, 0, 0)

		s.Ask("drop")
		s.snapshot()
		s.finish()
		kept := sum(s.allocs(), "short[]", ".keep")
		within(t, "what was dropped", kept.LiveBytes, 0, 0)
		within(t, "what was allocated", kept.Bytes, 60000*1024, 0.15)
	})
}

func TestExactCountsThroughMovesOfTheWindow(t *testing.T) {
	for exact, windows := range map[string][]struct {
		option   string
		min, max uint64
	}{
		"on": {{"64k..128k", 64 << 10, 128 << 10}, {"32..1k", 32, 1024}, {"1m..", 1 << 20, 1 << 40}, {"1k..80000", 1024, 80_000}},
		"1k": {{"1m..", 1 << 20, 1 << 40}, {"1k..1k", 1024, 1024}, {"64k..128k", 64 << 10, 128 << 10}, {"1k..", 1024, 1 << 40}},
	} {
		t.Run(exact, func(t *testing.T) {
			jvmtest.EachJDK(t, []int{11, 17, 21, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
				s := start(t, jdk, jvmrun.G1, "alloc_exact="+exact+",alloc="+windows[0].option)
				for i, w := range windows {
					if i > 0 {
						s.control("set", "alloc="+w.option)
					}
					s.Ask("mix 50")
					s.Ask("mix-in-threads 50 1")
				}
				s.finish()
				for i, w := range windows {
					rows := s.allocs("--window", fmt.Sprint(i+1))
					for _, m := range mix {
						want := m.objects
						if m.size < w.min || m.size > w.max {
							want = 0
						}
						if got := sum(rows, m.class, m.method); got.Objects != want || got.Bytes != want*m.size || !got.Exact {
							t.Errorf("window %s has %+v of %s, want exactly %d", w.option, got, m.class, want)
						}
					}
				}
			})
		})
	}
}

func TestSamplingStopsAndStartsAgain(t *testing.T) {
	jvmtest.EachJDK(t, []int{11, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		s := start(t, jdk, jvmrun.G1, "")
		s.attach("alloc=64k..128k")
		s.Ask("mix 2000")
		s.control("set", "alloc=off")
		s.Ask("mix 2000")
		s.control("set", "alloc=1m..")
		s.Ask("mix 2000")
		s.control("detach")
		s.Ask("mix 2000")
		s.attach("alloc=64k..128k")
		s.Ask("mix 2000")
		s.finish()

		windows := jvmtest.History(t, s.file).Windows()
		if len(windows) != 3 {
			t.Fatalf("%d windows, want 3", len(windows))
		}
		for i, want := range []uint64{1000, 40, 1000} {
			within(t, "objects in a window", windows[i].Objects, want, 0.1)
		}
	})
}

func TestSamplesOutliveTheirClassesAndDoNotKeepThem(t *testing.T) {
	jvmtest.EachJDK(t, []int{11, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		s := start(t, jdk, jvmrun.G1, "alloc=100k..,alloc_exact=100k")
		// More methods than the agent remembers at once.
		s.Ask("loaders 18000")
		s.Ask("gc")
		if unloaded := s.snapshot().Process.ClassesUnloaded; unloaded < 18000 {
			t.Errorf("%d classes were unloaded", unloaded)
		}
		s.finish()
		if got := sum(s.allocs(), "java.lang.Object[]", "$Plugin.<init>"); got.Objects != 18000 || got.LiveBytes != 0 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAllocIsRefusedWhereThereIsNoSampler(t *testing.T) {
	for major, c := range map[int]struct{ flag, remedy string }{8: {"-Xss1m", "needs JDK 11"}, 17: {"-XX:-UseTLAB", "remove -XX:-UseTLAB"}} {
		jvmtest.EachJDK(t, []int{major}, func(t *testing.T, jdk *jvmrun.JDK) {
			s := start(t, jdk, jvmrun.Serial, "alloc=on", c.flag)
			if len(s.snapshot().Classes) == 0 {
				t.Error("the snapshot is empty")
			}
			s.finish()
			if !strings.Contains(s.Stderr(), c.remedy) {
				t.Errorf("stderr lacks %q", c.remedy)
			}
		})
	}
}

func TestSitesAreOnDiskWhenTheHeapRunsOut(t *testing.T) {
	for _, flag := range []string{"-XX:+ExitOnOutOfMemoryError", "-XX:-ExitOnOutOfMemoryError"} {
		t.Run(flag, func(t *testing.T) {
			s := start(t, jvmtest.Newest(t), jvmrun.G1, "alloc=on", flag)
			s.Send("exhaust")
			if s.Wait() == 0 {
				t.Fatal("the heap did not run out")
			}
			if live := sum(s.allocs(), "short[]", ".keep").LiveBytes; live < 200<<20 {
				t.Errorf("the leak's site has %d live bytes in a full heap of 256 MiB", live)
			}
		})
	}
}

func TestStrippedJVMIsSampledWithoutTheCorrection(t *testing.T) {
	for major, want := range map[int]struct{ warning, exact bool }{11: {true, false}, 17: {true, true}, 25: {false, true}} {
		jvmtest.EachJDK(t, []int{major}, func(t *testing.T, original *jvmrun.JDK) {
			jdk := jvmtest.CopyJDK(t, original)
			strip := exec.Command(testenv.Tool(t, "objcopy"), "--strip-all", "--remove-section=.gnu_debuglink", jvmtest.LibJVM(t, jdk))
			if output, err := strip.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			s := start(t, jdk, jvmrun.G1, "alloc=1k..,alloc_exact=1k")
			s.Ask("keep 20000 1024")
			s.snapshot()
			s.finish()
			got, tolerance := sum(s.allocs(), "short[]", ".keep"), 0.1
			if want.exact {
				tolerance = 0
			}
			within(t, "what is kept", got.LiveBytes, 20000*1024, tolerance)
			if warned := strings.Contains(s.Stderr(), "cannot correct this JVM's allocation sampler"); warned != want.warning || got.Exact != want.exact {
				t.Errorf("warning %t and exact %t, want %+v", warned, got.Exact, want)
			}
		})
	}
}
