package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
	"github.com/heaptap/heaptap/snapshot"
)

// Each step ends in a snapshot. A server's data fills up in the first few, and its caches in more.
const steps, fillingSteps, warmSteps = 24, 4, 18

// checkHealthy compares the agent's snapshots and graphs of a real server with the JVM's counts, and
// fails if a leak is reported once the server is warm. Until then, its data grows just as a leak would.
func (b *bench) checkHealthy(ctx context.Context, h heap, _ []mode) error {
	s, err := b.startServer(ctx, h, append([]string{quickJIT}, matrix.NoDeadSpace...)...)
	if err != nil {
		return err
	}
	defer s.close()
	defer b.keepFiles(s, h.shape)
	var falseAlarm error
	for step := range steps {
		if _, err := s.load(ctx, h.objects/fillingSteps); err != nil {
			return err
		}
		jvm, last, err := matrix.SameGC(ctx, s.Process, s.file())
		if err != nil {
			return s.explain(err)
		}
		if differences := matrix.CompareSameGC(jvm, jvmrun.HistogramOf(last)); len(differences) > 0 {
			return fmt.Errorf("step %d: %v", step+1, differences)
		}
		if step < warmSteps {
			continue
		}
		falseAlarm = errors.Join(falseAlarm, b.checkQuiet(ctx, s, fmt.Sprint("step ", step+1)))
	}
	fmt.Printf("%d snapshots equal the JVM's histograms\n", steps)
	if falseAlarm == nil {
		fmt.Printf("there is no suspect after any of the last %d\n", steps-warmSteps)
	}
	return errors.Join(falseAlarm, s.printFileSize(ctx), s.checkCompanions(), b.checkHolders(ctx, s), b.checkQuiet(ctx, s, "with a graph"), s.checkGraph(ctx))
}

func (b *bench) checkQuiet(ctx context.Context, s *server, when string) error {
	suspects, err := b.suspects(ctx, s)
	if len(suspects) > 0 {
		return fmt.Errorf("%s: a healthy server has the suspect %+v", when, suspects[0])
	}
	return err
}

// suspect is a row of `heaptap leaks`.
type suspect struct {
	Kind, Class, Path string
	Evidence          []string
}

func (b *bench) suspects(ctx context.Context, s *server) (suspects []suspect, err error) {
	out, err := exec.CommandContext(ctx, b.heaptap(), "leaks", s.file(), "--format", "json").Output()
	if err != nil {
		return nil, fmt.Errorf("heaptap leaks: %w", err)
	}
	err = json.Unmarshal(out, &suspects)
	return suspects, err
}

// printFileSize says what one more snapshot adds to the file. It is a requested one, which always has references.
func (s *server) printFileSize(ctx context.Context) error {
	const week = 7 * 24 * time.Hour / (15 * time.Minute)
	before, err := os.Stat(s.file())
	if err != nil {
		return err
	}
	since := time.Now()
	if _, err := s.jvm.Control(ctx, control.Request{Command: control.Snapshot}); err != nil {
		return err
	}
	last, err := matrix.Await(ctx, s.file(), since, func(snapshot.Collection) bool { return true })
	if err != nil {
		return err
	}
	after, err := os.Stat(s.file())
	if err != nil {
		return err
	}
	size := uint64(after.Size() - before.Size())
	fmt.Printf("a snapshot of %d objects, %d classes and %d references takes %s; one every 15 minutes is %s a week\n",
		jvmrun.HistogramOf(last).Total().Objects, len(last.Classes), len(last.References), humanize.Bytes(size), humanize.Bytes(size*uint64(week)))
	return nil
}

// checkLeaking gives an application each of its leaks in turn.
func (b *bench) checkLeaking(ctx context.Context, h heap, _ []mode) error {
	name, _, _ := strings.Cut(h.shape, "+")
	if applications[name].leaks == nil {
		return errors.New("this shape has no leak to switch on")
	}
	for _, leak := range applications[name].leaks {
		suspects, err := b.runLeaking(ctx, h, leak)
		if err != nil {
			return err
		}
		found := "no suspect"
		if len(suspects) > 0 {
			found = fmt.Sprintf("%s, %s, first of %d", suspects[0].Kind, suspects[0].Path, len(suspects))
		}
		fmt.Printf("leak %s: %s\n", leak.name, found)
		if leak.holder == "" && len(suspects) > 0 || !strings.Contains(found, leak.holder) {
			return fmt.Errorf("the holder should be %q", leak.holder)
		}
	}
	return nil
}

func (b *bench) runLeaking(ctx context.Context, h heap, leak leak) ([]suspect, error) {
	s, err := b.startServer(ctx, h, quickJIT, "-Dleak="+leak.name)
	if err != nil {
		return nil, err
	}
	defer s.close()
	defer b.keepFiles(s, h.shape+"-"+leak.name)
	for range steps {
		if leak.redeploy {
			if _, err := s.ask(ctx, "redeploy"); err != nil {
				return nil, s.explain(err)
			}
		}
		if _, err := s.load(ctx, h.objects); err != nil {
			return nil, err
		}
		if _, err := s.collect(ctx, "collect"); err != nil {
			return nil, s.explain(err)
		}
	}
	if leak.needsGraph {
		if err := cost(ctx, readings{}, b.graphCommand(s)...); err != nil {
			return nil, s.explain(err)
		}
	}
	return b.suspects(ctx, s)
}

// serverPauses is the suite full on a real server's heap.
func (b *bench) serverPauses(ctx context.Context, h heap, modes []mode) error {
	s, err := b.startServer(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	if _, err := s.load(ctx, 2*h.objects); err != nil {
		return err
	}
	return b.comparePauses(ctx, s.subject, modes)
}

// serverThroughput switches the agent on and off under a steady load.
func (b *bench) serverThroughput(ctx context.Context, h heap, modes []mode) error {
	s, err := b.startServer(ctx, h)
	if err != nil {
		return err
	}
	defer s.close()
	// The share is taken over a long stretch, since a round is short and begins with an attach.
	const stretch = 5
	if _, err := s.load(ctx, stretch*h.objects); err != nil {
		return err
	}
	agentBefore, allBefore := s.cpuTimes()
	if _, err := s.load(ctx, stretch*h.objects); err != nil {
		return err
	}
	agent, all := s.cpuTimes()
	fmt.Printf("the agent's threads took %.3f%% of the JVM's CPU time\n", 100*(agent-agentBefore)/(all-allBefore))

	results, err := b.alternate(ctx, s.subject, modes, func(r readings) error {
		took, err := s.load(ctx, h.objects)
		r.add("rate", float64(h.objects)/took*float64(time.Second))
		return err
	})
	if err != nil {
		return err
	}
	base := results[nothing]["rate"]
	t := newTable("", "requests a second", "lost, %", "target")
	t.row(nothing, base, "", "")
	for _, m := range modes[1:] {
		lost := base.minus(results[m]["rate"]).over(base.median() / 100)
		t.row(m, results[m]["rate"], lost, lost.atMost(0.5, "%"))
	}
	return t.Flush()
}
