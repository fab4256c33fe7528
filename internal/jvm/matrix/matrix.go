// Package matrix proves that the agent is exact on a JDK: it runs a built-in workload under each
// collector, and compares the agent's snapshots with the JVM's own histogram and with the counts
// that the workload knows.
package matrix

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

// caseTimeout is generous enough for an emulated JVM.
const caseTimeout = 3 * time.Minute

// Case is one way to collect garbage on one JDK.
type Case struct {
	JDK       *jvmrun.JDK
	Collector jvmrun.Collector
	Kind      snapshot.Kind // Full or Concurrent
}

// kinds are the collections that each collector is tried with.
var kinds = map[jvmrun.Collector][]snapshot.Kind{
	jvmrun.Serial:        {snapshot.Full},
	jvmrun.Parallel:      {snapshot.Full},
	jvmrun.G1:            {snapshot.Full, snapshot.Concurrent},
	jvmrun.ZGC:           {snapshot.Concurrent},
	jvmrun.ZGCSingle:     {snapshot.Concurrent},
	jvmrun.Shenandoah:    {snapshot.Concurrent},
	jvmrun.ShenandoahGen: {snapshot.Concurrent},
	jvmrun.CMS:           {snapshot.Concurrent},
	jvmrun.Epsilon:       {snapshot.Full},
}

// Cases lists the cases for those of the collectors that a JDK has.
func Cases(jdk *jvmrun.JDK, collectors []jvmrun.Collector) []Case {
	var cases []Case
	for _, collector := range collectors {
		if jdk.Has(collector) {
			for _, kind := range kinds[collector] {
				cases = append(cases, Case{jdk, collector, kind})
			}
		}
	}
	return cases
}

// Name is the collector, and the kind of collection where it has two.
func (c Case) Name() string {
	if len(kinds[c.Collector]) > 1 {
		return fmt.Sprintf("%s-%s", c.Collector, c.Kind)
	}
	return string(c.Collector)
}

// HasDormantObjects reports whether, with class data sharing, the JVM's histogram counts archived
// objects that nothing refers to yet. They are not live, so a snapshot lacks them.
func (c Case) HasDormantObjects() bool { return c.Collector == jvmrun.G1 && c.JDK.Major == 11 }

// Status is the verdict on a case.
type Status string

// The verdicts.
const (
	Exact   Status = "exact"
	Differs Status = "differs"
	Refused Status = "refused" // the agent left the JVM alone, and said why
	Failed  Status = "failed"  // the JVM crashed or hung, or no snapshot came
)

// Result is the outcome of a case.
type Result struct {
	Case
	Status      Status
	Reason      string // one line
	Differences []Difference
	Output      string // of a failed JVM: its stderr and crash log
}

// Report is the reason, the first few differing classes and a failed JVM's output.
func (r Result) Report() string {
	const shown = 15
	lines := []string{r.Reason}
	for _, d := range r.Differences[:min(shown, len(r.Differences))] {
		lines = append(lines, "  "+d.String())
	}
	if len(r.Differences) > shown {
		lines = append(lines, fmt.Sprintf("  and %d more", len(r.Differences)-shown))
	}
	return strings.TrimSpace(strings.Join(append(lines, r.Output), "\n"))
}

// Run tries the case in a JVM of its own.
func (c Case) Run(ctx context.Context, setup Setup) Result {
	dir, err := os.MkdirTemp("", "heaptap-matrix-")
	if err != nil {
		return Result{Case: c, Status: Failed, Reason: err.Error()}
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, caseTimeout)
	defer cancel()
	// Production flags often forbid it, and the workload has no other way to ask for a cycle.
	setup.JVMOptions = append(slices.Clone(setup.JVMOptions), "-XX:-DisableExplicitGC")
	trial, err := c.Start(dir, setup)
	if err != nil {
		return Result{Case: c, Status: Failed, Reason: err.Error()}
	}
	defer trial.Stop()

	differences, err := trial.run(ctx)
	var refusal Refusal
	if err == nil || errors.As(err, &refusal) {
		if exitErr := trial.finish(ctx); exitErr != nil {
			err, refusal = exitErr, ""
		}
	}
	switch {
	case refusal != "":
		return Result{Case: c, Status: Refused, Reason: string(refusal)}
	case err != nil:
		return Result{Case: c, Status: Failed, Reason: err.Error(), Output: trial.lastWords()}
	case len(differences) > 0:
		return Result{Case: c, Status: Differs, Reason: english.Plural(len(differences), "difference", ""), Differences: differences}
	}
	return Result{Case: c, Status: Exact}
}

// rounds are the workload's commands before each comparison. The second finds old and young data
// side by side, and the third finds holes in the old.
var rounds = [][]string{{"grow"}, {"grow"}, {"shrink", "grow"}}

func (t *Trial) run(ctx context.Context) ([]Difference, error) {
	if err := t.Ready(ctx); err != nil {
		return nil, err
	}
	for _, commands := range rounds {
		if differences, err := t.Check(ctx, commands...); err != nil || len(differences) > 0 {
			return differences, err
		}
	}
	if t.setup.Library == "" {
		return nil, nil
	}
	if t.which.Kind == snapshot.Full { // most passes only count, and a full collection has other hooks for that
		if err := t.control(ctx, control.Request{Command: control.Set, Options: "refs=off"}); err != nil {
			return nil, err
		}
		if differences, err := t.Check(ctx, "shrink", "grow"); err != nil || len(differences) > 0 {
			return differences, err
		}
	}
	return t.CheckGraph(ctx)
}

func (t *Trial) finish(ctx context.Context) error {
	status, err := t.Wait(ctx)
	if err == nil && status != 0 {
		return fmt.Errorf("the JVM exited with status %d", status)
	}
	return err
}

// Stop ends the JVM, after a moment in which it can remove its files or finish its crash log.
func (t *Trial) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if _, err := t.Wait(ctx); err != nil {
		t.Kill()
	}
}

func (t *Trial) lastWords() string {
	t.Stop()
	output := t.Stderr() + t.CrashLog()
	if !strings.HasPrefix(t.Stdout(), "ready") {
		output += t.Stdout() // where HotSpot reports a failed start
	}
	return output
}
