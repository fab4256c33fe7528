package main

import (
	"context"
	"fmt"
	"time"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/snapshot"
)

// stallsInterval is far below the default, so that a short round has several snapshots.
const stallsInterval = 3 * time.Second

// stallsUnderShortage gives ZGC the same work with and without the agent, in a heap too small to keep up in.
func (b *bench) stallsUnderShortage(ctx context.Context, h heap, modes []mode) error {
	const baseMiB, bytesPerObject, garbageMiB = 64, 56, 40 << 10
	size := baseMiB + h.objects*bytesPerObject>>20
	s, log, err := b.startLogged(ctx, h, fmt.Sprintf("-Xms%dm", size), fmt.Sprintf("-Xmx%dm", size))
	if err != nil {
		return err
	}
	defer s.close()
	defer log.Close()
	results, err := b.alternate(ctx, s, modes, func(r readings) error {
		if s.mode.isAgent() {
			if _, err := s.jvm.Control(ctx, control.Request{Command: control.Set, Options: fmt.Sprint("graph=off,interval=", stallsInterval)}); err != nil {
				return err
			}
		}
		start := time.Now()
		round, err := log.during(func() error {
			_, err := s.ask(ctx, fmt.Sprint("churn ", garbageMiB))
			return err
		})
		r.add("seconds", time.Since(start).Seconds())
		r.add("stalls", float64(len(round.stalls)))
		r.add("stalled", round.stalls.mean()*float64(len(round.stalls))/float64(time.Second))
		if err != nil || !s.mode.isAgent() {
			return err
		}
		return s.addSnapshotGaps(r, start)
	})
	if err != nil {
		return err
	}
	fmt.Printf("interval=%v\n", stallsInterval)
	t := newTable("", "seconds", "stalls", "seconds stalled", "snapshots", "longest gap, s")
	for _, m := range modes {
		r := results[m]
		t.row(m, r["seconds"], r["stalls"], r["stalled"], r["snapshots"], r["gap"])
	}
	return t.Flush()
}

func (s *subject) addSnapshotGaps(r readings, start time.Time) error {
	end := time.Now()
	history, err := snapshot.Open(s.file())
	if err != nil {
		return err
	}
	defer history.Close()
	var longest time.Duration
	for _, entry := range history.Entries() {
		longest, start = max(longest, entry.Time.Sub(start)), entry.Time
	}
	r.add("snapshots", float64(len(history.Entries())))
	r.add("gap", max(longest, end.Sub(start)).Seconds())
	return nil
}
