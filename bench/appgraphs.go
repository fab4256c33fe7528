package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/matrix"
)

// checkGraph compares the graph with the JVM's histogram, as traced in the pause and in a fork.
// A server's timers run between the two, so each class must be equal in one of a few captures:
// what a timer changes comes and goes, and what the tracer gets wrong stays.
func (s *server) checkGraph(ctx context.Context) error {
	const mostCaptures = 8
	// The agent's own threads would come and go too.
	if _, err := s.jvm.Control(ctx, control.Request{Command: control.Detach}); err != nil {
		return err
	}
	for _, noFork := range []bool{true, false} {
		var unequal []matrix.Difference
		captures := 0
		for ; captures == 0 || len(unequal) > 0; captures++ {
			if captures == mostCaptures {
				return fmt.Errorf("in all of %d graphs: %v", captures, unequal)
			}
			differences, err := matrix.CompareGraph(ctx, s.Process, s.library, control.GraphRequest{NoFork: noFork, LongPause: true}, nil)
			if err != nil {
				return s.explain(err)
			}
			if captures > 0 {
				differences = inBoth(differences, unequal)
			}
			unequal = differences
		}
		fmt.Printf("each class of the graph (--no-fork=%t) equals the JVM's histogram by capture %d\n", noFork, captures)
	}
	return nil
}

func inBoth(these, those []matrix.Difference) []matrix.Difference {
	return slices.DeleteFunc(these, func(d matrix.Difference) bool {
		return !slices.ContainsFunc(those, func(other matrix.Difference) bool { return other.Class == d.Class })
	})
}

func (s *server) graphFile() string { return filepath.Join(s.Dir, "bench.hgraph") }

// graphCommand saves a graph beside the snapshots.
func (b *bench) graphCommand(s *server) []string {
	return []string{b.heaptap(), "graph", strconv.Itoa(s.PID), "--pause", "--library", b.library}
}

// checkHolders prints the largest holders, which must include that of the application's data.
func (b *bench) checkHolders(ctx context.Context, s *server) error {
	if err := cost(ctx, readings{}, append(b.graphCommand(s), "-o", s.graphFile())...); err != nil {
		return s.explain(err)
	}
	out, err := exec.CommandContext(ctx, b.heaptap(), "holders", s.graphFile()).CombinedOutput()
	fmt.Printf("%s", out)
	if err == nil && !strings.Contains(string(out), s.app.holder) {
		return fmt.Errorf("the holders should include %s", s.app.holder)
	}
	return err
}

// keepFiles copies the snapshots and the graph to the folder that -keep names.
func (b *bench) keepFiles(s *server, name string) {
	if b.keep == "" {
		return
	}
	for _, file := range []string{s.file(), s.graphFile()} {
		content, err := os.ReadFile(file)
		if err != nil {
			continue // the run did not get that far
		}
		if err := os.WriteFile(filepath.Join(b.keep, name+filepath.Ext(file)), content, 0o600); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
	}
}
