package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// scale is how much larger the second run of each application is.
const scale = 10

var timedCommands = []string{"graph", "holders", "leaks", "report"}

// commandTimes runs the commands on an application, and on one with ten times the data.
func (b *bench) commandTimes(ctx context.Context, h heap, _ []mode) error {
	t := newTable("", "keys", "live objects", "seconds", "CPU seconds", "peak RSS, MB")
	for _, h.objects = range []int{h.objects, scale * h.objects} {
		results, live, err := b.measureCommands(ctx, h)
		if err != nil {
			return err
		}
		for _, name := range timedCommands {
			t.row(name, h.objects, int(live), results[name]["seconds"], results[name]["cpu"], results[name]["rss"])
		}
	}
	return t.Flush()
}

// measureCommands counts the JVM's work on a graph, and its forked child's, in the seconds only.
func (b *bench) measureCommands(ctx context.Context, h heap) (results map[string]readings, live float64, err error) {
	s, err := b.startServer(ctx, h)
	if err != nil {
		return nil, 0, err
	}
	defer s.close()
	for range steps {
		if _, err := s.load(ctx, h.objects/warmSteps); err != nil {
			return nil, 0, err
		}
		if _, err := s.collect(ctx, "collect"); err != nil {
			return nil, 0, s.explain(err)
		}
	}
	commands := map[string][]string{
		"graph":   b.graphCommand(s),
		"holders": {b.heaptap(), "holders", s.file()},
		"leaks":   {b.heaptap(), "leaks", s.file()},
		"report":  {b.heaptap(), "report", s.file(), "-o", filepath.Join(s.Dir, "report.html")},
	}
	results = map[string]readings{}
	for _, name := range timedCommands {
		results[name] = readings{}
		for range b.rounds {
			if err := cost(ctx, results[name], commands[name]...); err != nil {
				return nil, 0, s.explain(err)
			}
		}
	}
	err = s.countLive(ctx)
	return results, s.live, err
}

// runTimes gives an application the same work by itself and under `heaptap run`, and then ten times as much.
func (b *bench) runTimes(ctx context.Context, h heap, _ []mode) error {
	launchers := []struct {
		name    string
		command []string
	}{{"by itself", nil}, {"heaptap run", []string{b.heaptap(), "run", "--library", b.library, "-o", ".", "--"}}}
	t := newTable("", "keys", "seconds to start", "of load", "from the end of the load to the exit")
	for _, h.objects = range []int{h.objects, scale * h.objects} {
		results := []readings{{}, {}}
		for _, i := range b.turns(len(launchers)) {
			bare := *b
			bare.launcher, bare.isBare = launchers[i].command, true
			if err := bare.measureLife(ctx, h, results[i]); err != nil {
				return err
			}
		}
		for i, r := range results {
			t.row(launchers[i].name, h.objects, r["start"], r["load"], r["exit"])
		}
	}
	return t.Flush()
}

func (b *bench) measureLife(ctx context.Context, h heap, r readings) error {
	last := time.Now()
	lap := func(name string) {
		r.add(name, time.Since(last).Seconds())
		last = time.Now()
	}
	s, err := b.startServer(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	lap("start")
	if _, err := s.load(ctx, 2*h.objects); err != nil {
		return err
	}
	lap("load")
	if status, err := s.Wait(ctx); err != nil || status != 0 {
		return s.explain(errors.Join(err, fmt.Errorf("exit status %d", status)))
	}
	lap("exit")
	return nil
}
