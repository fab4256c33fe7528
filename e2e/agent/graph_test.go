package agent_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/e2e/internal/jvmtest"
	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
	"github.com/heaptap/heaptap/snapshot"
)

const archiveFile = "app-oom.zip"

// memberOf returns nil if the archive has no such member.
func memberOf(t *testing.T, path, name string) []byte {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	content, _ := fs.ReadFile(archive, name)
	return content
}

func archivedGraph(t *testing.T, path string) *graph.Graph {
	t.Helper()
	content := memberOf(t, path, snapshot.ArchiveGraphMember)
	file, err := graph.NewFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatalf("the graph in %s: %v", path, err)
	}
	g, err := file.Load()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func bytesOf(g *graph.Graph, class string) (total uint64) {
	for o := range g.Objects() {
		if g.Classes[g.ClassOf(o)].Name == class {
			total += g.Size(o)
		}
	}
	return total
}

// requireLeakInGraph requires the chains that fill most of the 32 MB heap, which only locals hold.
func requireLeakInGraph(t *testing.T, archive string) {
	t.Helper()
	g := archivedGraph(t, archive)
	if size := bytesOf(g, "Subject$Link"); size < 20<<20 || g.Trigger != graph.OutOfMemory || g.Forked {
		t.Errorf("the graph shows %d bytes of the leak: %+v", size, g.Header)
	}
	if !slices.ContainsFunc(g.Roots, func(root graph.Root) bool {
		return root.Kind == graph.LocalRoot && root.Frame > 0 && g.Threads[root.Thread-1].Frames[root.Frame-1].Method == "fillHeap"
	}) {
		t.Error("no local of fillHeap is a root")
	}
}

func (s subject) graphFiles() []string {
	paths, _ := filepath.Glob(s.path("*" + graph.Extension))
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

func TestHugeRequestTakesNoGraphAndALaterLeakDoes(t *testing.T) {
	check := func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector, options ...string) {
		jvm := start(t, java(t, jdk, append(jdk.Flags(collector), agentWith(t, append(options, noLimits)...))...))
		jvm.Ask("leak 1073741824 1")
		jvm.Ask("leak 1073741824 1")
		if files := jvm.graphFiles(); len(files) > 0 {
			t.Errorf("one huge array gave %v", files)
		}
		jvm.Ask("exhaust 1")
		jvm.Ask("exhaust 1")
		jvm.Finish()
		jvm.requireQuiet()
		requireMessages(t, jvm.Stderr(), "the evidence is in", "the evidence is in")
		requireLeakInGraph(t, jvm.path(archiveFile))
		requirePrivate(t, jvm.path("app-1.hgraph"))
		if memberOf(t, jvm.path("app-oom-first.zip"), snapshot.ArchiveGraphMember) != nil {
			t.Error("the first archive has a graph")
		}
	}
	collectors := []jvmrun.Collector{jvmrun.Parallel, jvmrun.G1, jvmrun.ZGC, jvmrun.Shenandoah}
	jvmtest.EachCollector(t, []int{8, 25}, collectors, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) { check(t, jdk, collector) })
	t.Run("walk", func(t *testing.T) { check(t, jvmtest.Newest(t), jvmrun.Serial, "engine=walk") })
}

// The list's next array does not fit long before the heap is full.
func TestGrowingListCountsAsAFullHeap(t *testing.T) {
	jdk := jvmtest.Newest(t)
	jvm := start(t, java(t, jdk, append(jdk.Flags(jvmrun.G1), agentWith(t, noLimits))...))
	jvm.Ask("grow")
	jvm.Finish()
	if size := bytesOf(archivedGraph(t, jvm.path(archiveFile)), "java.lang.Object[]"); size < 8<<20 {
		t.Errorf("the graph shows %d bytes of the list", size)
	}
}

func TestGraphWhenMetaspaceRunsOut(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := start(t, java(t, jdk, "-Xmx256m", "-XX:MaxMetaspaceSize=16m", agentWith(t, noLimits)))
		jvm.Ask("loaders")
		jvm.Finish()
		if bytesOf(archivedGraph(t, jvm.path(archiveFile)), "java.net.URLClassLoader") < 10_000 {
			t.Error("the graph lacks the loaders")
		}
	})
}

func TestUsersOwnActionsAtOutOfMemoryAreKept(t *testing.T) {
	jvmtest.EachJDK(t, jdks, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := start(t, java(t, jdk, "-XX:OnOutOfMemoryError=ls app-oom.zip >>ran", heapDump, "-XX:HeapDumpPath=d.hprof", agentWith(t, noLimits)))
		jvm.Ask("exhaust 8")
		jvm.Finish()
		if ran := read(t, jvm.path("ran")); ran != archiveFile+"\n" {
			t.Errorf("the command, which may end the JVM, saw %q", ran)
		}
		requireMessages(t, jvm.Stderr(), "the evidence is in")
		requireWholeDump(t, jvm.path("d.hprof"))
		requireLeakInGraph(t, jvm.path(archiveFile))
		if !bytes.Contains(memberOf(t, jvm.path(archiveFile), "threads.txt"), []byte("glutton-")) {
			t.Error("the JVM went on, and its archive lacks the threads")
		}
	})
}

func TestDetachRestoresTheFlag(t *testing.T) {
	jvmtest.EachJDK(t, []int{8, 25}, func(t *testing.T, jdk *jvmrun.JDK) {
		jvm := start(t, java(t, jdk, "-XX:+ExitOnOutOfMemoryError", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+EnableDynamicAgentLoading"))
		flag := func() string {
			_, rest, _ := strings.Cut(jvm.Jcmd("VM.flags -all"), " OnOutOfMemoryError ")
			line, _, _ := strings.Cut(rest, "\n")
			return line
		}
		before := flag()
		if err := jvm.load(jvmtest.Agent(t), "file="+historyFile); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, "the agent", func() bool { return jvm.request(control.Status, "").Active })
		jvm.request(control.Set, "graph_pause=20s")
		jvm.request(control.Detach, "")
		if after := flag(); after != before || before == "" {
			t.Errorf("OnOutOfMemoryError was %q, and is %q", before, after)
		}
		jvm.Send("exhaust 1")
		// With a command, even a blank one, HotSpot prints the flag.
		if status := jvm.Wait(); status != 3 || strings.Contains(jvm.Stdout(), "-XX:OnOutOfMemoryError") {
			t.Errorf("exit status %d", status)
		}
	})
}

func TestRefusedGraphLeavesTheArchive(t *testing.T) {
	for option, why := range map[string]string{"graph_pause=1ms": "graph_pause", "graph_size=1k": "graph_size"} {
		jvm := start(t, java(t, jvmtest.Newest(t), agentWith(t, noLimits, option)))
		jvm.Ask("exhaust 1")
		if reply := jvm.request(control.Status, ""); reply.SkippedGraphs != 1 || reply.Graphs != 0 || len(jvm.graphFiles()) > 0 {
			t.Errorf("%s: %+v", option, reply)
		}
		jvm.Finish()
		requireMessages(t, jvm.Stderr(), why, "the evidence is in")
		requireLeakOnRecord(t, jvm.path(archiveFile))
	}
}

// Which of the two comes depends on the collection's length; package unattended tests that rule.
func TestHeapAlertGivesAGraphOrSaysWhyNot(t *testing.T) {
	jvm := start(t, java(t, jvmtest.Newest(t), "-Xmx128m", agentWith(t, "alert_class=off", "alert_heap=50%", "refs=exact")))
	jvm.Ask("hold 300000")
	jvm.collect()
	var reply control.Reply
	testenv.Eventually(t, "the graph", func() bool {
		reply = jvm.request(control.Status, "")
		return reply.Graphs+reply.SkippedGraphs > 0 && strings.Contains(jvm.Stderr(), "object graph")
	})
	jvm.Finish()
	if reply.Graphs == 0 {
		requireMessages(t, jvm.Stderr(), "live objects take", "and the collection took")
		return
	}
	requireMessages(t, jvm.Stderr(), "live objects take", "app-1.hgraph")
	g, err := graph.Open(jvm.path("app-1.hgraph"))
	if err != nil || g.Trigger != graph.HeapAlert || g.Forked || bytesOf(g, "Subject$Item") < 600_000*16 {
		t.Errorf("the graph is not the heap's: %v", err)
	}
}

func TestGraphAsTheHeapGrows(t *testing.T) {
	jvmtest.EachCollector(t, []int{8, 25}, []jvmrun.Collector{jvmrun.G1}, func(t *testing.T, jdk *jvmrun.JDK, collector jvmrun.Collector) {
		jvm := start(t, java(t, jdk, append(jdk.Flags(collector), "-Xmx128m", agentWith(t, "graph=growth"))...))
		jvm.Ask("megabytes 10")
		jvm.collect()
		jvm.Ask("megabytes 4")
		jvm.collect()
		testenv.Eventually(t, "the graph", func() bool { return len(messages(jvm.Stderr())) > 0 })
		jvm.Finish()
		requireMessages(t, jvm.Stderr(), "app-1.hgraph")
		g, err := graph.Open(jvm.path("app-1.hgraph"))
		if err != nil {
			t.Fatal(err)
		}
		if size := bytesOf(g, "long[]"); size>>20 != 14 || !g.Forked || g.Trigger != graph.Growth {
			t.Errorf("the graph shows %d bytes of arrays: %+v", size, g.Header)
		}
	})
}

func TestCrashLoopStaysWithinGraphSize(t *testing.T) {
	const budget, runs = 2560 << 10, 9 // each run leaves about 340 KB
	folder := t.TempDir()
	for run := range runs {
		agent := jvmtest.AgentPath(t, noLimits, fmt.Sprint("graph_size=", budget), "file="+filepath.Join(folder, "app-%p.htap"))
		jvm := start(t, java(t, jvmtest.Newest(t), "-XX:+ExitOnOutOfMemoryError", agent))
		jvm.Send("exhaust 1")
		jvm.Wait()
		requireLeakInGraph(t, filepath.Join(folder, fmt.Sprintf("app-%d-oom.zip", jvm.PID)))
		total := 0
		paths, _ := filepath.Glob(filepath.Join(folder, "*"))
		for _, path := range paths {
			switch filepath.Ext(path) {
			case graph.Extension:
				total += len(read(t, path))
			case ".zip":
				total += len(memberOf(t, path, snapshot.ArchiveGraphMember))
			}
		}
		if total > budget {
			t.Fatalf("after %d runs the graphs take %d bytes", run+1, total)
		}
	}
}
