package main

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// gcOperation matches the safepoints that belong to a collector.
var gcOperation = regexp.MustCompile(`^(G1|Z|X|Shenandoah|Parallel|Serial|GenCollect)`)

const reaching = "longest time to safepoint"

// concurrentPauses measures each pause of a concurrent cycle, and the scan against the marking.
func (b *bench) concurrentPauses(ctx context.Context, h heap, modes []mode) error {
	// With one marking thread, the phase's duration is its CPU time.
	s, log, err := b.startLogged(ctx, h, "-XX:+ExplicitGCInvokesConcurrent", "-XX:ConcGCThreads=1")
	if err != nil {
		return err
	}
	defer s.close()
	defer log.Close()
	results, err := b.alternate(ctx, s, modes, func(r readings) error { return measureCycles(ctx, s, log, r) })
	if err != nil {
		return err
	}

	base := results[nothing]
	marking := base["marking"]
	fmt.Printf("%.0f live objects; marking without a tool takes %v ms\n", s.live, marking.over(millisecond))
	if results[jfr] != nil && s.events == 0 {
		fmt.Println("JFR counts nothing on this collector")
	}
	t := newTable("", "", "ms without a tool", "added ms", "target")
	for _, m := range modes[1:] {
		for _, name := range slices.Sorted(maps.Keys(base)) {
			if !gcOperation.MatchString(name) && name != reaching {
				continue
			}
			added, target := results[m][name].minus(base[name]).over(millisecond), ""
			if m.isAgent() {
				target = added.atMost(1, " ms")
			}
			t.row(m, name, base[name].over(millisecond), added, target)
		}
		if scan := results[m]["scan"]; scan != nil {
			share := scan.over(marking.median() / 100)
			t.row(m, "scan CPU, outside pauses", "", scan.over(millisecond), fmt.Sprintf("%v%% of marking; %s", share, share.atMost(10, "%")))
		}
	}
	return t.Flush()
}

// measureCycles probes for safepoints in the first cycle, and leaves the second undisturbed.
func measureCycles(ctx context.Context, s *subject, log gcLog, r readings) error {
	cycle := func(command string) (logged, error) {
		return log.during(func() error {
			_, err := s.collect(ctx, command)
			return err
		})
	}
	probed, err := cycle("collect-and-probe")
	if err != nil {
		return err
	}
	r.add(reaching, probed.reaching.quantile(1))
	quiet, err := cycle("collect")
	if err != nil {
		return err
	}
	for operation, pauses := range quiet.pauses {
		r.add(operation, pauses.quantile(1))
	}
	r.add("marking", quiet.marking)
	return s.addScanTime(r, 1)
}

// youngCost measures young pauses, and the speed of a thread that does nothing but allocate.
func (b *bench) youngCost(ctx context.Context, h heap, modes []mode) error {
	s, log, err := b.startLogged(ctx, h, "-Xmn64m")
	if err != nil {
		return err
	}
	defer s.close()
	defer log.Close()
	results, err := b.alternate(ctx, s, modes, func(r readings) error {
		young, err := log.during(func() error {
			perMiB, err := s.ask(ctx, "allocate")
			r.add("allocating 1 MiB, pauses included", perMiB)
			return err
		})
		var pauses series
		for operation, times := range young.pauses {
			if gcOperation.MatchString(operation) {
				pauses = append(pauses, times...)
			}
		}
		r.add("young pause", pauses.median())
		return err
	})
	if err != nil {
		return err
	}

	const microsecond = 1e3
	base := results[nothing]
	t := newTable("", "", "µs without a tool", "added µs")
	for _, m := range modes[1:] {
		for _, name := range slices.Sorted(maps.Keys(base)) {
			t.row(m, name, base[name].over(microsecond), results[m][name].minus(base[name]).over(microsecond))
		}
	}
	return t.Flush()
}
