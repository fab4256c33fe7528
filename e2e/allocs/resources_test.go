package allocs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

func startResources(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, flags ...string) *subject {
	t.Helper()
	s := &subject{t: t, file: filepath.Join(t.TempDir(), "app.htap")}
	flags = append(flags, jvmtest.AgentPath(t, "file="+s.file, "refs=off"), "-Xms128m", "-Xmx128m",
		"-Dscratch="+filepath.Join(t.TempDir(), "scratch"), "-cp", jvmtest.Compile(t, "testdata/resources"), "Resources")
	s.JVM = jvmtest.Start(t, jdk, collector, flags...)
	s.Expect("ok")
	return s
}

func TestResourcesMatchTheJVMsOwn(t *testing.T) {
	check := func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		s := startResources(t, jdk, collector, "-Xcheck:jni", "-XX:MaxMetaspaceSize=128m", "-XX:CompressedClassSpaceSize=32m",
			"-XX:ReservedCodeCacheSize=40m", "-XX:MaxDirectMemorySize=50m")
		s.Ask("take")
		s.snapshot() // which moves the objects that count the buffers
		s.Ask("take")
		var want snapshot.Process
		_, err := fmt.Sscan(s.Ask("account"), &want.DirectBuffers, &want.MappedBuffers, &want.ClassSpace,
			&want.Descriptors, &want.Limits.Descriptors, &want.CPUTime, &want.Allocated)
		if err != nil {
			t.Fatal(err)
		}
		got := s.snapshot().Process
		within(t, "direct buffers", got.DirectBuffers, want.DirectBuffers, 0)
		within(t, "mapped buffers", got.MappedBuffers, want.MappedBuffers, 0)
		within(t, "class space", got.ClassSpace, want.ClassSpace, 0.05)
		within(t, "descriptors", got.Descriptors, want.Descriptors, 0.1) // the command's are open too
		within(t, "descriptor limit", got.Limits.Descriptors, want.Limits.Descriptors, 0)
		within(t, "metaspace limit", got.Limits.Metaspace, 128<<20, 0)
		within(t, "code cache limit", got.Limits.CompiledCode, 40<<20, 0)
		within(t, "direct buffer limit", got.Limits.DirectBuffers, 50<<20, 0)
		if want.ClassSpace > 0 {
			within(t, "class space limit", got.Limits.ClassSpace, 32<<20, 0)
		}
		least := want.Allocated * 9 / 10
		if !slices.Contains([]jvmrun.Collector{jvmrun.Serial, jvmrun.Parallel, jvmrun.G1}, collector) {
			least = want.Allocated / 4 // a lower bound there
		}
		if got.Allocated < least || got.Allocated > want.Allocated*5/4 {
			t.Errorf("%d bytes allocated, and %d by the JVM's account", got.Allocated, want.Allocated)
		}
		if got.CPUTime < want.CPUTime*9/10 || got.CPUTime > 3*want.CPUTime {
			t.Errorf("CPU time is %v, and was %v just before", got.CPUTime, want.CPUTime)
		}
		if got.MetaspaceTaken < got.Metaspace || got.HeapCommitted == 0 || got.HeapResident == 0 || got.HeapResident >= got.RSS {
			t.Errorf("the parts do not fit: %+v", got)
		}
		s.finish()
	}
	jvmtest.EachCollector(t, []int{8, 11, 17}, []jvmrun.Collector{jvmrun.Parallel}, check)
	jvmtest.EachCollector(t, []int{21}, []jvmrun.Collector{jvmrun.ZGCSingle}, check)
	jvmtest.EachCollector(t, []int{25}, []jvmrun.Collector{jvmrun.Serial, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}, check)
}

func TestAPretouchedHeapIsResident(t *testing.T) {
	s := startResources(t, jvmtest.Newest(t), jvmrun.G1, "-XX:+AlwaysPreTouch")
	within(t, "resident heap", s.snapshot().Process.HeapResident, 128<<20, 0.01)
	s.finish()
}

func TestTheFileTellsADetachFromAnExit(t *testing.T) {
	s := startResources(t, jvmtest.Newest(t), jvmrun.Serial)
	lastExit := func() *snapshot.Exit {
		runs := jvmtest.History(t, s.file).Runs()
		if len(runs) != 1 {
			t.Fatalf("%d runs", len(runs))
		}
		return runs[0].Exit
	}
	s.snapshot()
	s.control("detach")
	if exit := lastExit(); exit == nil || !exit.Detached {
		t.Errorf("after detach: %+v", exit)
	}
	s.attach("refs=off")
	s.snapshot()
	if exit := lastExit(); exit != nil {
		t.Errorf("after a new attach: %+v", exit)
	}
	s.finish()
	if exit := lastExit(); exit == nil || exit.Detached {
		t.Errorf("after the exit: %+v", exit)
	}
}

func TestMaxSizeSpansRestarts(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs [1]")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	var files []string
	for range 3 {
		s := &subject{t: t}
		s.JVM = jvmtest.Start(t, jvmtest.Newest(t), jvmrun.Serial, jvmtest.AgentPath(t, "file="+dir+"/app-%p.htap", "max_size=1m"),
			"-cp", jvmtest.Compile(t, "testdata/resources"), "Resources")
		s.Expect("ok")
		s.file = filepath.Join(dir, "app-"+strconv.Itoa(s.PID)+".htap")
		s.snapshot()
		s.finish()
		// Each run stands for one that wrote more than half of the cap.
		if err := os.Truncate(s.file, 600<<10); err != nil {
			t.Fatal(err)
		}
		files = append(files, s.file)
	}
	left, err := os.ReadDir(dir)
	if _, statErr := os.Stat(files[2]); err != nil || statErr != nil || len(left) != 2 {
		t.Errorf("of %v, these are left: %v; want the newest and one more", files, left)
	}
}
