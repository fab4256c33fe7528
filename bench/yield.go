package main

import "context"

// yieldCost measures a virtual thread's yield, in a new JVM for each round, since HotSpot never stops
// reporting mounts to JVMTI once it has begun.
func (b *bench) yieldCost(ctx context.Context, h heap, _ []mode) error {
	ways := []struct {
		name    string
		options []string // the JVM's
		mode    mode     // what is attached
	}{
		{"nothing", nil, nothing},
		{"-agentpath", []string{"-agentpath:" + b.library + "=file=yield.htap"}, nothing},
		{"attached", nil, refsDefault},
	}
	results := readings{}
	for _, i := range b.turns(len(ways)) {
		cost, err := b.measureYield(ctx, h, ways[i].options, ways[i].mode)
		if err != nil {
			return err
		}
		results.add(ways[i].name, cost)
	}
	t := newTable("agent", "ns a yield", "added")
	for _, way := range ways {
		t.row(way.name, results[way.name], results[way.name].minus(results["nothing"]))
	}
	return t.Flush()
}

// measureYield takes the best of many short tries, which leaves out compilation and the machine's other work.
func (b *bench) measureYield(ctx context.Context, h heap, options []string, m mode) (float64, error) {
	const tries = 400
	s, err := b.startProgram(ctx, h, append(options, "-Djdk.virtualThreadScheduler.parallelism=1", "Yielding")...)
	if err != nil {
		return 0, err
	}
	defer s.close()
	if err := s.switchTo(ctx, m); err != nil {
		return 0, s.explain(err)
	}
	r := readings{}
	for range tries {
		if err := s.take(ctx, r, "time", "yield"); err != nil {
			return 0, s.explain(err)
		}
	}
	return r["time"].quantile(0), nil
}
