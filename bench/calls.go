package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

// callCounter is a way to count the calls of Calling.named.
type callCounter struct {
	name    string
	options []string // the JVM's
	witness []string // a command that prints the count after the JVM's exit
}

// callCost measures a call of a tiny method, in a new JVM for each round, since each tool edits the class.
func (b *bench) callCost(ctx context.Context, h heap, _ []mode) error {
	counters := []callCounter{
		{name: "nothing"},
		{
			"heaptap calls", []string{"-agentpath:" + b.library + "=file=calls.htap,calls=Calling.named"},
			[]string{filepath.Join(filepath.Dir(b.library), "heaptap"), "calls", "calls.htap", "--format", "json"},
		},
		{
			"JFR MethodTiming", []string{"-XX:StartFlightRecording:settings=none,filename=calls.jfr,+jdk.MethodTiming#enabled=true,+jdk.MethodTiming#filter=Calling::named"},
			[]string{b.jdk.Tool("jfr"), "print", "--json", "--events", "jdk.MethodTiming", "calls.jfr"},
		},
	}
	commands := []string{"named 1", fmt.Sprint("named ", max(runtime.NumCPU(), 2)), "unnamed 1"}
	results := make([]readings, len(counters))
	for i := range results {
		results[i] = readings{}
	}
	for _, i := range b.turns(len(counters)) {
		if err := b.measureCalls(ctx, h, counters[i], commands, results[i]); err != nil {
			return err
		}
	}
	t := newTable("ns a call", "one thread", "a thread on each core", "a method that is not named")
	for i, r := range results {
		t.row(counters[i].name, r[commands[0]], r[commands[1]], r[commands[2]])
	}
	return t.Flush()
}

var someCalls = regexp.MustCompile(`"(calls|invocations)": [1-9]`)

func (b *bench) measureCalls(ctx context.Context, h heap, counter callCounter, commands []string, r readings) error {
	s, err := b.startProgram(ctx, h, append(counter.options, "Calling")...)
	if err != nil {
		return err
	}
	defer s.close()
	for _, command := range commands {
		if err := errors.Join(s.take(ctx, r, "warm", command), s.take(ctx, r, command, command)); err != nil {
			return s.explain(err)
		}
	}
	if _, err := s.Wait(ctx); err != nil || counter.witness == nil {
		return err
	}
	witness := exec.CommandContext(ctx, counter.witness[0], counter.witness[1:]...)
	witness.Dir = s.Dir
	if out, err := witness.CombinedOutput(); err != nil || !someCalls.Match(out) {
		return s.explain(errors.Join(err, fmt.Errorf("%s counted no calls: %s", counter.name, out)))
	}
	return nil
}
