package matrix

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

//go:embed workload/workload.jar
var workloadJar []byte

// Setup is what the cases of a run share.
type Setup struct {
	Library      string   // the agent; empty runs the workload without one
	AgentOptions string   // as after -agentpath
	JVMOptions   []string // they override the defaults
	Late         bool     // attach the agent after a first collection
	ClassPath    string   // where Main is
	Main         string   // a subclass of the workload to run in its place
}

// Trial is the workload, running.
type Trial struct {
	*jvmrun.Process
	File string // where the agent writes

	which Case
	setup Setup
}

// Refusal is the agent's reason for leaving a JVM alone.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Start launches the workload in dir.
func (c Case) Start(dir string, setup Setup) (*Trial, error) {
	jar := filepath.Join(dir, "workload.jar")
	if err := os.WriteFile(jar, workloadJar, 0o600); err != nil {
		return nil, err
	}
	trial := &Trial{File: filepath.Join(dir, "workload.htap"), which: c, setup: setup}
	args := slices.Concat(c.JDK.Flags(c.Collector), NoDeadSpace, []string{"-Xms512m", "-Xmx512m"})
	// A compilation in the background would keep dropped class loaders alive for as long as it runs.
	args = append(args, "-XX:-BackgroundCompilation")
	if c.Kind == snapshot.Concurrent {
		args = append(args, "-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxTenuringThreshold=1")
	}
	if c.HasDormantObjects() {
		args = append(args, "-Xshare:off")
	}
	if setup.Library != "" && !setup.Late {
		args = append(args, "-agentpath:"+setup.Library+"="+trial.agentOptions())
	}
	classPath := strings.TrimSuffix(jar+":"+setup.ClassPath, ":")
	cmd := exec.Command(c.JDK.Tool("java"), slices.Concat(args, setup.JVMOptions, []string{"-cp", classPath, cmp.Or(setup.Main, "Workload")})...)
	cmd.Dir = dir
	var err error
	trial.Process, err = jvmrun.Start(cmd)
	return trial, err
}

func (t *Trial) agentOptions() string {
	return strings.TrimSuffix("engine=hook,file="+t.File+","+t.setup.AgentOptions, ",")
}

// Ready waits until the workload takes commands and the agent has hooked the collector.
// The error is a Refusal if the agent would not.
func (t *Trial) Ready(ctx context.Context) error {
	if _, err := t.Expect(ctx, "ready"); err != nil || t.setup.Library == "" {
		return err
	}
	jvm, err := attach.Open(t.PID)
	if err != nil {
		return err
	}
	defer jvm.Close()
	var reply control.Reply
	if t.setup.Late {
		if err := t.Do(ctx, "grow", "gc"); err != nil {
			return err
		}
		reply, err = jvm.Attach(ctx, t.setup.Library, t.agentOptions())
	} else {
		reply, err = jvm.Control(ctx, control.Request{Command: control.Status})
	}
	if reply.Active {
		return err
	}
	if reply.Error != "" && t.setup.Late {
		return Refusal(reply.Error)
	}
	for line := range strings.Lines(t.Stderr()) {
		if reason, ok := strings.CutPrefix(line, "heaptap: "); ok && !t.Exited() {
			return Refusal(strings.TrimSpace(strings.TrimPrefix(reason, "not started:")))
		}
	}
	return cmp.Or(err, errors.New("the agent is not active and did not say why"))
}

// Do has the workload carry out commands.
func (t *Trial) Do(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if _, err := t.Ask(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

// FreeAllGarbage is the commands after which no garbage is left. A concurrent cycle keeps what finalizers
// are about to get, young objects that only dead old ones hold, and on G1 young class loaders.
var FreeAllGarbage = []string{"gc", "gc", "gc", "gc"}

// Check has the workload carry out commands, collects, and compares the snapshot with both oracles.
func (t *Trial) Check(ctx context.Context, commands ...string) ([]Difference, error) {
	if err := t.Do(ctx, commands...); err != nil {
		return nil, err
	}
	collect, compare := SameGC, CompareSameGC
	if t.which.Kind == snapshot.Concurrent {
		collect, compare = t.quietCycle, CompareQuietHeap
		if err := t.quieten(ctx); err != nil {
			return nil, err
		}
	}
	counts, err := t.Ask(ctx, "counts")
	if err != nil {
		return nil, err
	}
	jvm, s, err := collect(ctx, t.Process, t.File)
	if err != nil {
		return nil, err
	}
	if err := t.subtractHumongousFillers(ctx, jvm); err != nil {
		return nil, err
	}
	got := jvmrun.HistogramOf(s)
	differences, err := CompareKnown(counts, got)
	differences = slices.DeleteFunc(differences, func(d Difference) bool {
		// The JVM may keep more than the workload holds, as when it unloads no class. Then its histogram says so.
		return d.Got.Objects > d.Want.Objects && d.Got == jvm[d.Class]
	})
	return append(differences, compare(jvm, got)...), err
}

// quieten leaves no garbage that a cycle would keep and the histogram's collection would not.
func (t *Trial) quieten(ctx context.Context) error {
	if slices.Contains(t.setup.JVMOptions, "-XX:-ClassUnloadingWithConcurrentMark") {
		if _, err := t.Histogram(ctx); err != nil { // its full GC frees the dropped loaders
			return err
		}
	}
	return t.Do(ctx, slices.Concat(FreeAllGarbage, []string{"sprout"})...) // new objects, so that the cycle has survivors too
}

// SameGC returns the JVM's histogram, and the agent's snapshot of the full GC that it took.
func SameGC(ctx context.Context, p *jvmrun.Process, file string) (jvmrun.Histogram, *snapshot.Snapshot, error) {
	since := time.Now()
	jvm, err := p.Histogram(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := Await(ctx, file, since, func(c snapshot.Collection) bool {
		return c.Kind == snapshot.Full && strings.HasPrefix(c.Cause, "Heap Inspection")
	})
	return jvm, s, err
}

// quietCycle returns the snapshot of a concurrent cycle, and the JVM's histogram straight after it.
func (t *Trial) quietCycle(ctx context.Context, p *jvmrun.Process, file string) (jvmrun.Histogram, *snapshot.Snapshot, error) {
	since := time.Now()
	if err := t.Do(ctx, "gc"); err != nil {
		return nil, nil, err
	}
	// Shenandoah's passive mode does each cycle in a pause.
	isPassive := slices.ContainsFunc(t.setup.JVMOptions, func(option string) bool { return strings.HasSuffix(option, "=passive") })
	s, err := Await(ctx, file, since, func(c snapshot.Collection) bool { return c.Kind == snapshot.Concurrent || isPassive })
	if err != nil {
		return nil, nil, err
	}
	jvm, err := p.Histogram(ctx)
	return jvm, s, err
}

// Await waits for the agent to write the snapshot of a matching collection that began after since.
func Await(ctx context.Context, file string, since time.Time, match func(snapshot.Collection) bool) (*snapshot.Snapshot, error) {
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	since = since.Add(-time.Millisecond) // the file rounds times down
	for {
		s, err := find(file, func(c snapshot.Collection) bool { return c.Time.Add(-c.Duration).After(since) && match(c) })
		if s != nil {
			return s, nil
		}
		select {
		case <-ctx.Done():
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				err = ctx.Err()
			}
			return nil, fmt.Errorf("the agent wrote no snapshot of the collection: %w", err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func find(file string, match func(snapshot.Collection) bool) (*snapshot.Snapshot, error) {
	history, err := snapshot.Open(file)
	if err != nil {
		return nil, err
	}
	defer history.Close()
	for _, entry := range history.Entries() {
		if match(entry.Collection) {
			return entry.Load(snapshot.Classes | snapshot.References)
		}
	}
	return nil, nil
}
