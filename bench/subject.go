package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/snapshot"
)

// subject is a JVM that runs Workload.java.
type subject struct {
	*jvmrun.Process
	library string
	jvm     *attach.JVM
	live    float64 // objects, by the JVM's own histogram
	mode    mode
	gcs     uint64  // the agent's count of snapshots, as last seen
	events  float64 // in JFR's latest recording
}

// javaCommand runs a JVM with a heap of fixed size, all in memory, so that neither resizing nor
// page faults show in the measurements.
func (b *bench) javaCommand(ctx context.Context, h heap, options ...string) (*exec.Cmd, error) {
	const baseMiB, bytesPerObject = 128, 80
	size := baseMiB + h.objects*bytesPerObject>>20
	args := append(b.jdk.Flags(h.collector), fmt.Sprintf("-Xms%dm", size), fmt.Sprintf("-Xmx%dm", size), "-cp", b.dir)
	if b.threads > 0 {
		args = append(args, fmt.Sprintf("-XX:ParallelGCThreads=%d", b.threads))
	}
	if b.jdk.Major >= 11 {
		args = append(args, "-XX:+EnableDynamicAgentLoading")
	}
	command := slices.Concat(b.launcher, []string{b.jdk.Tool("java")}, args, b.java, options)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = jvmrun.Environ()
	var err error
	cmd.Dir, err = os.MkdirTemp(b.dir, "jvm")
	return cmd, err
}

func (b *bench) start(ctx context.Context, h heap, options ...string) (*subject, error) {
	workload := []string{"-XX:+AlwaysPreTouch", "Workload", h.shape, strconv.Itoa(h.objects), strconv.Itoa(b.classes)}
	return b.startProgram(ctx, h, slices.Concat(options, workload)...)
}

func (b *bench) startProgram(ctx context.Context, h heap, args ...string) (*subject, error) {
	cmd, err := b.javaCommand(ctx, h, args...)
	if err != nil {
		return nil, err
	}
	return b.startCommand(ctx, cmd)
}

func (b *bench) startCommand(ctx context.Context, cmd *exec.Cmd) (*subject, error) {
	process, err := jvmrun.Start(cmd)
	if err != nil {
		return nil, err
	}
	s := &subject{Process: process, library: b.library, mode: nothing}
	if _, err = s.Expect(ctx, "ok"); err == nil && !b.isBare {
		s.jvm, err = attach.Open(s.PID)
	}
	if err != nil {
		s.Kill()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *subject) close() {
	if s.jvm != nil {
		_ = s.jvm.Close()
	}
	s.Kill()
	_ = os.RemoveAll(s.Dir)
}

func (s *subject) explain(err error) error {
	return fmt.Errorf("%w\n%s%s", err, s.Stderr(), s.CrashLog())
}

func (s *subject) file() string { return filepath.Join(s.Dir, "bench.htap") }

// ask sends a command to the workload and returns its answer.
func (s *subject) ask(ctx context.Context, command string) (float64, error) {
	answer, err := s.Ask(ctx, command)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(answer, 64)
}

// countLive also moves the whole heap to the old generation.
func (s *subject) countLive(ctx context.Context) error {
	histogram, err := s.Histogram(ctx)
	s.live = float64(histogram.Total().Objects)
	return err
}

// switchTo stops the tool that is running and starts another.
func (s *subject) switchTo(ctx context.Context, m mode) error {
	var err error
	switch {
	case s.mode == jfr:
		s.events, err = s.ask(ctx, "stop-jfr")
	case s.mode.isAgent():
		_, err = s.jvm.Control(ctx, control.Request{Command: control.Detach})
		err = errors.Join(err, os.RemoveAll(s.file()))
	}
	if err != nil {
		return err
	}
	s.mode = m
	switch {
	case m == jfr:
		_, err = s.ask(ctx, "start-jfr")
	case m.isAgent():
		var reply control.Reply
		reply, err = s.jvm.Attach(ctx, s.library, "engine=hook,file="+s.file()+agentOptions[m])
		s.gcs = reply.Snapshots
	}
	return err
}

// collect runs one of the workload's collecting commands, and waits until the agent has written
// its snapshot, which is work that must not spill into the next pause.
func (s *subject) collect(ctx context.Context, command string) (float64, error) {
	const patience, poll = 20 * time.Second, 5 * time.Millisecond
	answer, err := s.ask(ctx, command)
	if err != nil || !s.mode.isAgent() {
		return answer, err
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(poll) {
		reply, err := s.jvm.Control(ctx, control.Request{Command: control.Status})
		if err != nil || reply.Snapshots > s.gcs {
			s.gcs = reply.Snapshots
			return answer, err
		}
	}
	return 0, errors.New("the agent wrote no snapshot of a collection")
}

// scanTime is the agent's own account of the mean cost of its newest snapshots, in nanoseconds. It
// fails unless the agent did the whole job.
func (s *subject) scanTime(snapshots int) (float64, error) {
	history, err := snapshot.Open(s.file())
	if err != nil {
		return 0, err
	}
	defer history.Close()
	entries := history.Entries()
	if len(entries) <= snapshots {
		return 0, errors.New("the agent's file lacks snapshots")
	}
	previous, newest := entries[len(entries)-1-snapshots], entries[len(entries)-1]
	counted := float64(newest.Objects)
	// JFR's classes and the workload's own buffers come and go, and the heap may have been made to grow.
	if slack := 50_000 + s.live/20; counted < s.live-slack || counted > s.live+slack {
		return 0, fmt.Errorf("the agent counted %.0f objects and the JVM %.0f", counted, s.live)
	}
	return float64(newest.Agent.WalkTime-previous.Agent.WalkTime) / float64(snapshots), nil
}
