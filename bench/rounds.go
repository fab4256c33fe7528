package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// series is one quantity, with a value for each round.
type series []float64

// readings are the quantities measured in one mode, by name.
type readings map[string]series

func (r readings) add(name string, value float64) { r[name] = append(r[name], value) }

// turns gives each of n candidates a turn in each round. The order shifts from round to round, so
// that none always has the same place in a drift or in a collector's own rhythm.
func (b *bench) turns(n int) []int {
	order := make([]int, b.rounds*n)
	for i := range order {
		order[i] = (i/n + i) % n
	}
	return order
}

// alternate measures each mode once a round.
func (b *bench) alternate(ctx context.Context, s *subject, modes []mode, measure func(readings) error) (map[mode]readings, error) {
	if err := s.warmUp(ctx, modes); err != nil {
		return nil, s.explain(err)
	}
	results := map[mode]readings{}
	for _, m := range modes {
		results[m] = readings{}
	}
	for _, i := range b.turns(len(modes)) {
		if err := s.switchTo(ctx, modes[i]); err != nil {
			return nil, s.explain(err)
		}
		if err := measure(results[modes[i]]); err != nil {
			return nil, s.explain(err)
		}
	}
	return results, s.switchTo(ctx, nothing)
}

// warmUp loads each tool once, so that all rounds see the same heap.
func (s *subject) warmUp(ctx context.Context, modes []mode) error {
	for _, m := range append(slices.Clone(modes), nothing) {
		if err := s.switchTo(ctx, m); err != nil {
			return err
		}
	}
	return s.countLive(ctx)
}

// minus subtracts round by round.
func (s series) minus(other series) series {
	difference := make(series, min(len(s), len(other)))
	for i := range difference {
		difference[i] = s[i] - other[i]
	}
	return difference
}

func (s series) over(divisor float64) series {
	quotient := make(series, len(s))
	for i, value := range s {
		quotient[i] = value / divisor
	}
	return quotient
}

// ratioTo is empty where noise has swallowed the peer's cost.
func (s series) ratioTo(peer series) series {
	if cost := peer.median(); cost > 0 {
		return s.over(cost)
	}
	return nil
}

func (s series) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	index, fraction := math.Modf(q * float64(len(s)-1))
	low, high := sorted[int(index)], sorted[min(int(index)+1, len(s)-1)]
	return low + fraction*(high-low)
}

func (s series) median() float64 { return s.quantile(0.5) }

func (s series) mean() (mean float64) {
	for _, value := range s {
		mean += value / float64(len(s))
	}
	return mean
}

func (s series) String() string {
	if len(s) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f [%.2f, %.2f]", s.median(), s.quantile(0.25), s.quantile(0.75))
}

// atMost judges the series against a target. Where the quartiles lie on both sides, it says so.
func (s series) atMost(limit float64, unit string) string {
	verdict := "within noise"
	switch {
	case len(s) == 0:
		return ""
	case s.quantile(0.75) <= limit:
		verdict = "met"
	case s.quantile(0.25) > limit:
		verdict = "MISSED"
	}
	return fmt.Sprintf("%g%s: %s", limit, unit, verdict)
}

// table prints aligned rows on stdout.
type table struct {
	*tabwriter.Writer
}

func newTable(heading ...any) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)}
	t.row(heading...)
	return t
}

func (t table) row(cells ...any) {
	fmt.Fprintf(t, strings.Repeat("%v\t", len(cells)-1)+"%v\n", cells...)
}
