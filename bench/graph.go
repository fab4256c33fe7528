package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// graphAgainstDump compares a graph, forked and in the pause, with the fastest heap dump of the same JVM.
// The pauses come from the JVM's own log.
func (b *bench) graphAgainstDump(ctx context.Context, h heap, _ []mode) error {
	if _, err := os.Stat(applications["h2"].classPath[0]); h.shape == "h2" && err != nil {
		_, err = fmt.Printf("this shape needs Debian's %s\n", applications["h2"].packages)
		return err
	}
	s, log, err := b.startGraphs(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	defer log.Close()
	if err := s.countLive(ctx); err != nil {
		return s.explain(err)
	}
	dump, forked, inPause := readings{}, readings{}, readings{}
	steps := []func() error{
		func() error { return b.measureFastestDump(ctx, s, log, dump) },
		func() error { return s.measureGraph(ctx, log, false, forked) },
		func() error { return s.measureGraph(ctx, log, true, inPause) },
	}
	for _, i := range b.turns(len(steps)) {
		if err := steps[i](); err != nil {
			return s.explain(err)
		}
	}
	if err := printGraphTable(h, dump, forked, inPause); err != nil || len(forked["forked"]) == 0 {
		return err
	}
	return b.measureApplicationCPU(ctx, s)
}

func (b *bench) startGraphs(ctx context.Context, h heap) (*subject, gcLog, error) {
	classPath := b.dir + ":" + applications["h2"].classPath[0]
	s, err := b.startProgram(ctx, h, "-XX:+AlwaysPreTouch", "-Xlog:safepoint:file=gc.log:none:filecount=0", "-cp", classPath,
		"Graphs", h.shape, strconv.Itoa(h.objects), strconv.Itoa(b.classes))
	if err != nil {
		return nil, gcLog{}, err
	}
	file, err := os.Open(filepath.Join(s.Dir, "gc.log"))
	if err != nil {
		s.close()
	}
	return s, gcLog{file}, err
}

// measureFastestDump asks for no collection first and, where the JDK can, for a thread on each core.
func (b *bench) measureFastestDump(ctx context.Context, s *subject, log gcLog, r readings) error {
	const parallelDumpsSince = 22
	file, command := filepath.Join(s.Dir, "heap.hprof"), "GC.heap_dump -all "
	if b.jdk.Major >= parallelDumpsSince {
		command += fmt.Sprintf("-parallel=%d ", runtime.NumCPU())
	}
	start := time.Now()
	dump, err := log.during(func() error {
		_, err := s.jvm.Jcmd(ctx, command+file)
		return err
	})
	if err != nil {
		return err
	}
	defer os.Remove(file)
	r.add("total", float64(time.Since(start)))
	r.add("pause", dump.totalPause())
	return addSize(r, file)
}

func (s *subject) captureGraph(ctx context.Context, noFork bool) (control.GraphReply, error) {
	file, err := os.Create(filepath.Join(s.Dir, "heap.hgraph"))
	if err != nil {
		return control.GraphReply{}, err
	}
	defer file.Close()
	return s.jvm.Graph(ctx, s.library, control.GraphRequest{NoFork: noFork, LongPause: true}, file)
}

func (s *subject) measureGraph(ctx context.Context, log gcLog, noFork bool, r readings) error {
	var taken control.GraphReply
	start := time.Now()
	logged, err := log.during(func() (err error) {
		taken, err = s.captureGraph(ctx, noFork)
		return err
	})
	if err != nil {
		return err
	}
	if slack := 50_000 + s.live/100; math.Abs(float64(taken.Objects)-s.live) > slack {
		return fmt.Errorf("the graph has %d objects and the JVM %.0f", taken.Objects, s.live)
	}
	r.add("total", float64(time.Since(start)))
	r.add("pause", logged.totalPause())
	r.add("bytes", float64(taken.Size))
	r.add("each", float64(taken.Trace)/float64(taken.Objects))
	if taken.Forked {
		r.add("forked", 1)
	}
	return nil
}

func printGraphTable(h heap, dump, forked, inPause readings) error {
	perObject, fileShare := 50.0, 20.0
	if h.collector == jvmrun.ZGC || h.collector == jvmrun.ZGCSingle {
		perObject = 80
	}
	if h.shape == "h2" {
		fileShare = 3.33
	}
	t := newTable("", "pause, ms", "% of the dump's", "target", "ns an object", "target", "in all, ms", "file", "% of the dump's", "target")
	t.row("jcmd GC.heap_dump", dump["pause"].over(millisecond), "", "", "", "", dump["total"].over(millisecond), humanize.Bytes(uint64(dump["bytes"].median())), "", "")
	row := func(name string, r readings, pauseShare float64, isOneThread bool) {
		pause, size, target := r["pause"].over(dump["pause"].median()/100), r["bytes"].over(dump["bytes"].median()/100), ""
		if isOneThread {
			target = r["each"].atMost(perObject, " ns")
		}
		t.row(name, r["pause"].over(millisecond), pause, pause.atMost(pauseShare, "%"), r["each"], target, r["total"].over(millisecond),
			humanize.Bytes(uint64(r["bytes"].median())), fmt.Sprintf("%.1f", size.median()), size.atMost(fileShare, "%"))
	}
	canFork := len(forked["forked"]) == len(forked["pause"])
	if canFork {
		row("graph, forked", forked, 3.33, true)
	}
	row("graph, in the pause", inPause, 50, perObject == 80) // ZGC is traced by one thread
	return t.Flush()
}

// measureApplicationCPU charges all that a forked capture adds to the JVM's own threads, whenever it
// falls, to the time for which the child ran.
func (b *bench) measureApplicationCPU(ctx context.Context, s *subject) error {
	const interval = 1500 * time.Millisecond // after a capture too, since the JVM's pages stay write-protected
	if _, err := s.ask(ctx, "start-allocating"); err != nil {
		return err
	}
	time.Sleep(2 * interval)
	var extra series
	for range b.rounds {
		base, err := s.workDuring(ctx, func() error { time.Sleep(interval); return nil })
		if err != nil {
			return s.explain(err)
		}
		var taken control.GraphReply
		during, err := s.workDuring(ctx, func() (err error) {
			taken, err = s.captureGraph(ctx, false)
			time.Sleep(interval)
			return err
		})
		if err != nil {
			return s.explain(err)
		}
		added := during.cpu - base.cpu/base.mebibytes*during.mebibytes
		extra = append(extra, 100*added/(base.cpu/base.wall*float64(taken.Trace)))
	}
	fmt.Printf("allocating 1 GB/s, the application takes %v%% more CPU while the child runs; %s\n", extra, extra.atMost(25, "%"))
	return nil
}

// work is what the application did during a step. Times are in nanoseconds.
type work struct{ wall, cpu, mebibytes float64 }

func (s *subject) workDuring(ctx context.Context, step func() error) (work, error) {
	before, err := s.workSoFar(ctx)
	if err == nil {
		err = step()
	}
	if err != nil {
		return work{}, err
	}
	after, err := s.workSoFar(ctx)
	return work{after.wall - before.wall, after.cpu - before.cpu, after.mebibytes - before.mebibytes}, err
}

// workSoFar leaves out the agent's threads, which compress the graph, and the attach listener.
func (s *subject) workSoFar(ctx context.Context) (w work, err error) {
	if w.mebibytes, err = s.ask(ctx, "allocated"); err != nil {
		return w, err
	}
	w.wall = float64(time.Now().UnixNano())
	threads, err := procfs.AllThreads(s.PID)
	for _, thread := range threads {
		name, _ := thread.Comm()
		if times, err := thread.Schedstat(); err == nil && !strings.HasPrefix(name, "heaptap") && name != "Attach Listener" {
			w.cpu += float64(times.RunningNanoseconds)
		}
	}
	return w, err
}

// graphScaling gives a graph's cost for each object, which is to stay the same as a heap grows.
// The shape threads has a thread for each 50,000 objects asked for: 2,000 at 100M.
func (b *bench) graphScaling(ctx context.Context, h heap, _ []mode) error {
	s, log, err := b.startGraphs(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	defer log.Close()
	if err := s.countLive(ctx); err != nil {
		return s.explain(err)
	}
	t := newTable("", "pause, ms", "ns an object", "in all, ms", "file")
	for _, noFork := range []bool{false, true} {
		r := readings{}
		for range b.rounds {
			if err := s.measureGraph(ctx, log, noFork, r); err != nil {
				return s.explain(err)
			}
		}
		way := "in the pause"
		if len(r["forked"]) > 0 {
			way = "forked"
		}
		t.row(way, r["pause"].over(millisecond), r["each"], r["total"].over(millisecond), humanize.Bytes(uint64(r["bytes"].median())))
	}
	return t.Flush()
}
