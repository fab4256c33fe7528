package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heaptap/heaptap/snapshot"
)

const millisecond = 1e6 // in nanoseconds

// fullPauses measures what each mode adds to a full collection, by the JVM's own clock.
func (b *bench) fullPauses(ctx context.Context, h heap, modes []mode) error {
	s, err := b.start(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	return b.comparePauses(ctx, s, modes)
}

func (b *bench) comparePauses(ctx context.Context, s *subject, modes []mode) error {
	results, err := b.alternate(ctx, s, modes, func(r readings) error { return b.measureFull(ctx, s, r) })
	if err != nil {
		return err
	}
	if results[jfr] != nil && s.events == 0 {
		return errors.New("JFR counted nothing, so there is nothing to compare with")
	}

	base := results[nothing]
	added := func(m mode, name string) series { return results[m][name].minus(base[name]) }
	fmt.Printf("%.0f live objects, %s; the pause without a tool is %v ms\n", s.live, b.heapState(), base["later"].over(millisecond))
	t := newTable("", "added ms", "ns an object", "ratio to JFR", "target", "first GC, added ms", "the next five, added ms", "scan CPU, ns an object")
	for _, m := range modes[1:] {
		perObject := added(m, "later").over(s.live)
		var ratio series
		if m != jfr {
			ratio = added(m, "later").ratioTo(added(jfr, "later"))
		}
		target := map[mode]string{
			refsOff: ratio.atMost(0.2, ""), refsDefault: ratio.atMost(defaultsTarget(s.live), ""), refsExact: perObject.atMost(10, " ns"),
		}[m]
		t.row(m, added(m, "later").over(millisecond), perObject, ratio, target,
			added(m, "first").over(millisecond), added(m, "early").over(millisecond), results[m]["scan"].over(s.live))
	}
	return t.Flush()
}

// defaultsTarget is the most that the defaults should add, as a ratio to JFR.
func defaultsTarget(objects float64) float64 {
	if objects >= 9e6 {
		return 0.25
	}
	return 0.4
}

func (b *bench) heapState() string {
	if b.growing {
		return "growing"
	}
	return "steady"
}

// measureFull keeps three stretches apart. In the first collection a tool meets every class. In the
// early ones heaptap always reads references. Later it reads them in one of each period, hence a mean.
func (b *bench) measureFull(ctx context.Context, s *subject, r readings) error {
	const early, period, growthShare = snapshot.TrendSnapshots, snapshot.ReferencePeriod, 500
	const rest = 30 * time.Millisecond
	if err := s.pinGCThreads(); err != nil {
		return err
	}
	later := early
	if b.growing {
		later += 4 // the start of the growth renews the early stretch
	}
	pauses := make(series, later+(b.gcs+period-1)/period*period)
	for i := range pauses {
		if b.growing {
			if _, err := s.ask(ctx, fmt.Sprintf("leak %.0f", float64(i)*s.live/growthShare)); err != nil {
				return err
			}
		}
		// The agent's snapshot is awaited, so without this only the others would find the cores and caches warm.
		time.Sleep(rest)
		var err error
		if pauses[i], err = s.collect(ctx, "collect"); err != nil {
			return err
		}
	}
	r.add("first", pauses[0])
	r.add("early", pauses[1:early].mean())
	r.add("later", pauses[later:].mean())
	return s.addScanTime(r, period)
}

func (s *subject) addScanTime(r readings, snapshots int) error {
	if !s.mode.isAgent() {
		return nil
	}
	cpu, err := s.scanTime(snapshots)
	r.add("scan", cpu)
	return err
}
