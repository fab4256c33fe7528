package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// cost runs a program, and adds its seconds, CPU seconds and peak RSS in MB to the readings.
func cost(ctx context.Context, r readings, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%.2000s", cmd, err, out)
	}
	r.add("seconds", time.Since(start).Seconds())
	r.add("cpu", (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	r.add("rss", float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
	return nil
}

func (b *bench) heaptap() string { return filepath.Join(filepath.Dir(b.library), "heaptap") }

// holdersOfDump runs `heaptap holders` and hprof-analyzer's default report on one dump, which is in the page cache.
func (b *bench) holdersOfDump(ctx context.Context, h heap, _ []mode) error {
	analyzer, err := exec.LookPath(b.analyzer)
	if err != nil {
		return fmt.Errorf("%w; `make build/tools/bin/hprof-analyzer` installs it", err)
	}
	dump := filepath.Join(b.dir, "heap.hprof")
	defer os.Remove(dump)
	s, err := b.start(ctx, h)
	if err != nil {
		return err
	}
	_, err = s.jvm.Jcmd(ctx, "GC.heap_dump "+dump)
	if s.close(); err != nil {
		return err
	}
	info, err := os.Stat(dump)
	if err != nil {
		return err
	}

	ours, peer := readings{}, readings{}
	for _, turn := range b.turns(2) {
		if turn == 0 {
			err = cost(ctx, ours, b.heaptap(), "holders", dump)
		} else {
			err = cost(ctx, peer, analyzer, dump, filepath.Join(b.dir, "report.json"))
		}
		if err != nil {
			return err
		}
	}
	const timesAsFast = 4
	times, memory := ours["seconds"].ratioTo(peer["seconds"]), ours["rss"].ratioTo(peer["rss"])
	t := newTable(fmt.Sprintf("a dump of %d MB", info.Size()/1e6), "seconds", "CPU seconds", "peak RSS, MB")
	t.row("hprof-analyzer", peer["seconds"], peer["cpu"], peer["rss"])
	t.row("heaptap holders", ours["seconds"], ours["cpu"], ours["rss"])
	t.row("ratio", times, ours["cpu"].ratioTo(peer["cpu"]), memory)
	t.row("target", times.atMost(1.0/timesAsFast, ""), "", memory.atMost(1, ""))
	return t.Flush()
}

// holdersOfJVM runs `heaptap holders PID` from start to finish, on the heap and on one ten times as large.
// The JVM's own work and its forked child's count in the seconds only.
func (b *bench) holdersOfJVM(ctx context.Context, h heap, _ []mode) error {
	const scale, secondsPer10Million, allowedGrowth = 10, 3, 12
	larger := h
	larger.objects *= scale
	small, large := readings{}, readings{}
	if err := b.measureHolders(ctx, h, small); err != nil {
		return err
	}
	if err := b.measureHolders(ctx, larger, large); err != nil {
		return err
	}
	times, memory := large["seconds"].ratioTo(small["seconds"]), large["rss"].ratioTo(small["rss"])
	t := newTable("objects", "seconds", "target", "CPU seconds", "peak RSS, MB", "target")
	t.row(h.objects, small["seconds"], small["seconds"].atMost(secondsPer10Million*float64(h.objects)/1e7, " s"), small["cpu"], small["rss"], "")
	t.row(larger.objects, large["seconds"], "", large["cpu"], large["rss"], "")
	t.row("ratio", times, times.atMost(allowedGrowth, ""), "", memory, memory.atMost(allowedGrowth, ""))
	return t.Flush()
}

func (b *bench) measureHolders(ctx context.Context, h heap, r readings) error {
	s, err := b.start(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	for range b.rounds {
		if err := cost(ctx, r, b.heaptap(), "holders", strconv.Itoa(s.PID), "--pause", "--library", b.library); err != nil {
			return s.explain(err)
		}
	}
	return nil
}
