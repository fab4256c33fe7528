package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/options"
)

// tool is something that watches Allocating.java while it is measured.
type tool struct {
	name     string
	agent    string // heaptap's options
	throttle string // or JFR's
}

// compare measures under each tool once a round. The first is no tool.
func (b *bench) compare(ctx context.Context, s *subject, tools []tool, measure func(tool, readings) error) ([]readings, error) {
	results := make([]readings, len(tools))
	for i := range results {
		results[i] = readings{}
	}
	for _, i := range b.turns(len(tools)) {
		if err := s.under(ctx, tools[i], results[i], measure); err != nil {
			return nil, s.explain(err)
		}
	}
	return results, nil
}

func (s *subject) under(ctx context.Context, t tool, r readings, measure func(tool, readings) error) error {
	switch {
	case t.agent != "":
		reply, err := s.jvm.Attach(ctx, s.library, "file="+s.file()+","+t.agent)
		if err != nil {
			return err
		}
		if strings.Contains(reply.Notice, " is off: ") {
			return errors.New(reply.Notice)
		}
		err = measure(t, r)
		_, detachErr := s.jvm.Control(ctx, control.Request{Command: control.Detach})
		return errors.Join(err, detachErr)
	case t.throttle != "":
		if _, err := s.ask(ctx, "start-jfr "+t.throttle); err != nil {
			return err
		}
		err := measure(t, r)
		samples, stopErr := s.ask(ctx, "stop-jfr")
		r.add("samples", samples)
		return errors.Join(err, stopErr)
	}
	return measure(t, r)
}

// take adds the answer to a command to a series.
func (s *subject) take(ctx context.Context, r readings, name, command string) error {
	value, err := s.ask(ctx, command)
	r.add(name, value)
	return err
}

// takeSteady adds the median of a second's tenths. Each holds dozens of samples and a few
// collections, so the median leaves out the machine's other work and not the tool's.
func (s *subject) takeSteady(ctx context.Context, r readings) error {
	tenths := readings{}
	for range 10 {
		if err := s.take(ctx, tenths, "time", "work 100"); err != nil {
			return err
		}
	}
	r.add("later", tenths["time"].median())
	return nil
}

func (b *bench) startAllocating(ctx context.Context, h heap, options ...string) (*subject, error) {
	s, err := b.startProgram(ctx, h, append(options, "-XX:+AlwaysPreTouch", "Allocating")...)
	if err != nil {
		return nil, err
	}
	// Loading JFR changes how the workload is compiled, so it is loaded before anything is measured.
	for _, command := range []string{"start-jfr off", "work 300", "stop-jfr", "work 1000"} {
		if _, err := s.ask(ctx, command); err != nil {
			s.close()
			return nil, s.explain(err)
		}
	}
	return s, nil
}

func percentOver(s, base series) series {
	percent := s.minus(base)
	for i := range percent {
		percent[i] *= 100 / base[i]
	}
	return percent
}

// samplingCost measures the throughput that alloc=on takes, at first and once its interval is steady.
func (b *bench) samplingCost(ctx context.Context, h heap, _ []mode) error {
	s, err := b.startAllocating(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	// The agent comes to this rate for stacks as deep as the workload's.
	tools := []tool{{name: "nothing"}, {name: "heaptap alloc=on", agent: "alloc=on"}, {name: "jfr", throttle: "700/s"}}
	results, err := b.compare(ctx, s, tools, func(t tool, r readings) error {
		if t.agent == "" {
			return errors.Join(s.take(ctx, r, "warm", "work 200"), s.takeSteady(ctx, r))
		}
		return errors.Join(s.take(ctx, r, "first", "work 1000"), s.take(ctx, r, "warm", "work 1500"), s.takeSteady(ctx, r))
	})
	if err != nil {
		return err
	}
	base := results[0]["later"]
	fmt.Printf("one thread allocates %.0f MiB a second\n", 1e9/base.median())
	t := newTable("", "slowdown, %", "target", "in its first second, %")
	for i := 1; i < len(tools); i++ {
		slowdown, target := percentOver(results[i]["later"], base), ""
		if tools[i].agent != "" {
			target = slowdown.atMost(1, "%")
		}
		t.row(tools[i].name, slowdown, target, percentOver(results[i]["first"], base))
	}
	return t.Flush()
}

// sampleCost makes both samplers work so hard that the cost of one sample rises out of the noise,
// and measures exact mode. JFR samples when a thread takes a new buffer, so the buffers are small.
func (b *bench) sampleCost(ctx context.Context, h heap, _ []mode) error {
	const exactFrom, milliseconds = 1280 << 10, 400
	interval := float64(options.CertainInterval(exactFrom))
	s, err := b.startAllocating(ctx, h, "-XX:-ResizeTLAB", fmt.Sprintf("-XX:TLABSize=%.0f", interval))
	if err != nil {
		return err
	}
	defer s.close()
	tools := []tool{
		{name: "nothing"},
		{name: "heaptap", agent: fmt.Sprintf("alloc=on,alloc_exact=%d", exactFrom)},
		{name: "jfr", throttle: "off"},
		{name: "alloc=64k..128k", agent: "alloc=64k..128k"},
		{name: "alloc=64k..128k,alloc_exact=64k", agent: "alloc=64k..128k,alloc_exact=64k"},
		{name: "alloc=64k..128k,alloc_exact=on", agent: "alloc=64k..128k,alloc_exact=on"},
		{name: "alloc=on,alloc_exact=on", agent: "alloc=on,alloc_exact=on"},
	}
	results, err := b.compare(ctx, s, tools, func(_ tool, r readings) error { return s.take(ctx, r, "time", fmt.Sprint("work ", milliseconds)) })
	if err != nil {
		return err
	}
	base, peer := results[0]["time"], results[2]
	ours, theirs := results[1]["time"].minus(base).over(mebibyte/interval), peer["time"].minus(base)
	for i := range theirs {
		theirs[i] *= milliseconds * millisecond / peer["time"][i] / peer["samples"][i]
	}
	t := newTable("a sample each 64 KiB", "ns a sample", "target")
	t.row(tools[1].name, ours, ours.ratioTo(theirs).atMost(1, " of JFR's"))
	t.row(tools[2].name, theirs, "")
	t.row("", "", "")
	t.row("windows and exact mode", "slowdown, %", "")
	for i := 3; i < len(tools); i++ {
		t.row(tools[i].name, percentOver(results[i]["time"], base), "")
	}
	return t.Flush()
}

// offHeapCost measures how long a collection waits behind a large free, and the time of small ones.
func (b *bench) offHeapCost(ctx context.Context, h heap, _ []mode) error {
	const log = "safepoints.log"
	s, err := b.startProgram(ctx, h, "-Xlog:safepoint:file="+log+":none", "Allocating")
	if err != nil {
		return err
	}
	defer s.close()
	tools := []tool{{name: "the JVM's own"}, {name: "heaptap offheap=on", agent: "offheap=on"}, {name: "offheap=off", agent: "offheap=off"}}
	results, err := b.compare(ctx, s, tools, func(_ tool, r readings) error {
		err := errors.Join(s.take(ctx, r, "warm", "pairs 64"), s.take(ctx, r, "64", "pairs 64"),
			s.take(ctx, r, "warm", "pairs 1000"), s.take(ctx, r, "1000", "pairs 1000"))
		before, _ := os.ReadFile(filepath.Join(s.Dir, log))
		err = errors.Join(err, s.take(ctx, r, "gc", "collect-during-free 2147483648"))
		after, readErr := os.ReadFile(filepath.Join(s.Dir, log))
		r.add("wait", parseLog(string(after[min(len(before), len(after)):])).reaching.quantile(1))
		return errors.Join(err, readErr)
	})
	if err != nil {
		return err
	}
	own, ours, attached := results[0], results[1], results[2]
	t := newTable("", tools[0].name, tools[1].name, "target")
	t.row("a GC starts in a 2 GiB free, ms", own["wait"].over(millisecond), ours["wait"].over(millisecond), ours["wait"].over(millisecond).atMost(5, " ms"))
	t.row("and is over, ms", own["gc"].over(millisecond), ours["gc"].over(millisecond), "")
	t.row("and with heaptap but offheap=off, ms", attached["gc"].over(millisecond), "", "")
	for _, size := range []string{"64", "1000"} {
		t.row("a pair of "+size+" bytes, ns", own[size], ours[size], ours[size].minus(own[size]).atMost(0, " ns more"))
	}
	return t.Flush()
}
