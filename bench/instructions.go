package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/heaptap/heaptap/internal/control"
)

// serverInstructions counts what the agent executes in a loaded server, which no noise can hide.
// Under callgrind the server is many times slower, so the agent's timers weigh that much more.
func (b *bench) serverInstructions(ctx context.Context, h heap, _ []mode) error {
	if _, err := exec.LookPath("valgrind"); err != nil {
		return fmt.Errorf("%w; on Debian: apt-get install valgrind", err)
	}
	// Counting starts late, since callgrind cannot follow the faults that the agent provokes at start.
	counted := *b
	counted.launcher = []string{"valgrind", "-q", "--tool=callgrind", "--smc-check=all", "--fair-sched=yes",
		"--px-default=allregs-at-mem-access", // compiled Java checks for null by faulting
		"--instr-atstart=no", "--compress-strings=no", "--callgrind-out-file=counts"}
	s, err := counted.startServer(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	const stretch = 5
	requests := stretch * h.objects
	load := func() error {
		_, err := s.load(ctx, requests)
		return err
	}
	collect := func() error {
		// The load may have made snapshots too, and it is the next that must be waited for.
		status, err := s.jvm.Control(ctx, control.Request{Command: control.Status})
		if err == nil {
			s.gcs = status.Snapshots
			_, err = s.collect(ctx, "collect")
		}
		return err
	}
	callgrind := func(args ...string) func() error {
		return exec.CommandContext(ctx, "callgrind_control", append(args, strconv.Itoa(s.PID))...).Run
	}
	for _, step := range []func() error{load, collect, callgrind("-i", "on"), load, callgrind("-d"), collect, callgrind("-d")} {
		if err := step(); err != nil {
			return s.explain(err)
		}
	}
	agent, all, err := countInstructions(filepath.Join(s.Dir, "counts.1"), b.library)
	if err != nil {
		return err
	}
	snapshot, _, err := countInstructions(filepath.Join(s.Dir, "counts.2"), b.library)
	if err != nil {
		return err
	}
	fmt.Printf("%d requests took %.0f million instructions, %.3f%% of them the agent's\n", requests, all/1e6, 100*agent/all)
	fmt.Printf("a snapshot took the agent %.0f million, as many as %.0f requests\n", snapshot/1e6, snapshot/all*float64(requests))
	return nil
}

// countInstructions sums one of callgrind's dumps, for one library and in all.
func countInstructions(dump, library string) (inLibrary, all float64, err error) {
	text, err := os.ReadFile(dump)
	var object, previous string
	for line := range strings.Lines(string(text)) {
		if name, found := strings.CutPrefix(line, "ob="); found {
			object = strings.TrimSpace(name)
		}
		// The line after a call has the callee's cost, which its own lines have too.
		if fields := strings.Fields(line); len(fields) == 2 && strings.ContainsAny(line[:1], "0123456789+-*") && !strings.HasPrefix(previous, "calls=") {
			count, _ := strconv.ParseFloat(fields[1], 64)
			if all += count; object == library {
				inLibrary += count
			}
		}
		previous = line
	}
	if err == nil && inLibrary == 0 {
		err = fmt.Errorf("callgrind counted nothing in %s", library)
	}
	return inLibrary, all, err
}
