package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
)

const mebibyte = 1 << 20

// footprint measures start-up, attach time and resident memory. A loaded library cannot be
// unloaded, so here alone each round compares separate JVMs.
func (b *bench) footprint(ctx context.Context, h heap, modes []mode) error {
	rssTarget := 16.0
	wide := *b
	if h.shape == "classes" || h.shape == "tangle" {
		rssTarget = 48
		if wide.threads == 0 {
			wide.threads = 32
		}
		fmt.Printf("%d classes, %d GC threads\n", wide.classes, wide.threads)
	}
	t := newTable("", "", "without", "added", "target")
	for _, m := range modes {
		if !m.isAgent() {
			continue
		}
		without, with := readings{}, readings{}
		for range b.rounds {
			if err := wide.measureFootprint(ctx, h, nothing, without); err != nil {
				return err
			}
			if err := wide.measureFootprint(ctx, h, m, with); err != nil {
				return err
			}
		}
		start, rss := with["start"].minus(without["start"]).over(millisecond), with["rss"].minus(without["rss"]).over(mebibyte)
		t.row(m, "start to exit of an empty program, ms", without["start"].over(millisecond), start, start.atMost(30, " ms"))
		t.row(m, "RSS after 5 collections, MiB", without["rss"].over(mebibyte), rss, rss.atMost(rssTarget, " MiB"))
		t.row(m, "heaptap attach, ms", "", without["attach"].over(millisecond), "")
	}
	return t.Flush()
}

func (b *bench) measureFootprint(ctx context.Context, h heap, m mode, r readings) error {
	var options []string
	if m.isAgent() {
		options = append(options, "-agentpath:"+b.library+"=engine=hook"+agentOptions[m])
	}
	hello, err := b.javaCommand(ctx, h, append(options, "Hello")...)
	if err != nil {
		return err
	}
	if err := addRunTime(r, "start", hello); err != nil {
		return err
	}

	// The optimising compiler's scratch memory varies by more than the agent's whole share.
	s, err := b.start(ctx, h, append(options, "-XX:TieredStopAtLevel=1")...)
	if err != nil {
		return err
	}
	defer s.close()
	s.mode = m
	for range 5 {
		if _, err := s.collect(ctx, "collect"); err != nil {
			return s.explain(err)
		}
	}
	process, err := procfs.NewProc(s.PID)
	if err != nil {
		return err
	}
	memory, err := process.ProcSMapsRollup()
	if err != nil {
		return err
	}
	r.add("rss", float64(memory.Rss))
	if m.isAgent() {
		return nil
	}
	cli := filepath.Join(filepath.Dir(b.library), "heaptap")
	return addRunTime(r, "attach", exec.CommandContext(ctx, cli, "attach", strconv.Itoa(s.PID), "engine=hook"))
}

func addRunTime(r readings, name string, cmd *exec.Cmd) error {
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	r.add(name, float64(time.Since(start)))
	return nil
}
