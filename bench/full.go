package main

import (
	"context"
	"errors"
	"fmt"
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
	fmt.Printf("%.0f live objects; the pause without a tool is %v ms\n", s.live, base["steady"].over(millisecond))
	t := newTable("", "added ms", "ns an object", "ratio to JFR", "target", "first GC, added ms", "walk CPU, ns an object")
	for _, m := range modes[1:] {
		perObject := added(m, "steady").over(s.live)
		var ratio series
		if m != jfr {
			ratio = added(m, "steady").ratioTo(added(jfr, "steady"))
		}
		target := map[mode]string{refsOff: ratio.atMost(0.25, ""), refsDefault: ratio.atMost(0.5, ""), refsExact: perObject.atMost(10, " ns")}[m]
		t.row(m, added(m, "steady").over(millisecond), perObject, ratio, target, added(m, "first").over(millisecond), results[m]["walk"].over(s.live))
	}
	return t.Flush()
}

// measureFull keeps the first collection apart, because a tool meets every class for the first time in it.
func (b *bench) measureFull(ctx context.Context, s *subject, r readings) error {
	pauses := make(series, 1+b.gcs)
	for i := range pauses {
		var err error
		if pauses[i], err = s.collect(ctx, "collect"); err != nil {
			return err
		}
	}
	r.add("first", pauses[0])
	// Other work on the machine only ever lengthens a pause.
	r.add("steady", pauses[1:].quantile(0))
	return s.addWalkTime(r)
}

func (s *subject) addWalkTime(r readings) error {
	if !s.mode.isAgent() {
		return nil
	}
	walk, err := s.walkTime()
	r.add("walk", walk)
	return err
}
