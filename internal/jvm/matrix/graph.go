package matrix

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/control"
	"github.com/heaptap/heaptap/internal/jvm/attach"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// CheckGraph compares the graph, as traced in the pause and in the gentlest way, with the JVM's histogram.
func (t *Trial) CheckGraph(ctx context.Context) ([]Difference, error) {
	// The agent would attach threads of its own, which the histogram counts.
	if err := t.control(ctx, control.Request{Command: control.Detach}); err != nil {
		return nil, err
	}
	for _, noFork := range []bool{true, false} {
		if err := t.Do(ctx, FreeAllGarbage...); err != nil {
			return nil, err
		}
		// The histograms of ZGC and Shenandoah also count what only the JVM's weak tables hold, such as the thread
		// that has just run the workload's finalizers. The JVM's service thread lets go of that a moment after it ends.
		for range FreeAllGarbage {
			if _, err := t.Jcmd(ctx, "GC.run"); err != nil {
				return nil, err
			}
		}
		differences, err := CompareGraph(ctx, t.Process, t.setup.Library, control.GraphRequest{NoFork: noFork, LongPause: true},
			func(h jvmrun.Histogram) error { return t.subtractHumongousFillers(ctx, h) })
		differences = slices.DeleteFunc(differences, t.isArchiveFiller)
		if err != nil || len(differences) > 0 {
			return differences, err
		}
	}
	return nil, nil
}

func (t *Trial) control(ctx context.Context, request control.Request) error {
	jvm, err := attach.OpenContext(ctx, t.PID)
	if err != nil {
		return err
	}
	defer jvm.Close()
	_, err = jvm.Control(ctx, request)
	return err
}

// isArchiveFiller recognizes the int array with which G1 on JDK 17 pads the objects of the class archive.
func (t *Trial) isArchiveFiller(d Difference) bool {
	return t.which.Collector == jvmrun.G1 && t.which.JDK.Major == 17 && d.Class == "int[]" && d.Want.Objects == d.Got.Objects+1
}

// CompareGraph captures the graph of an idle JVM between two of its histograms, from which
// removeFillers, if not nil, takes what is no object. Each class must equal one of the two, or lie
// between them, since the JVM's own threads finalize and clean up after each collection.
func CompareGraph(ctx context.Context, p *jvmrun.Process, library string, request control.GraphRequest, removeFillers func(jvmrun.Histogram) error) ([]Difference, error) {
	histogram := func() (jvmrun.Histogram, error) {
		h, err := p.Histogram(ctx)
		if err == nil && removeFillers != nil {
			err = removeFillers(h)
		}
		return h, err
	}
	before, err := histogram()
	if err != nil {
		return nil, err
	}
	g, err := CaptureGraph(ctx, p.PID, library, request)
	if err != nil {
		return nil, err
	}
	after, err := histogram()
	if err != nil {
		return nil, err
	}
	differences := slices.DeleteFunc(CompareSameGC(before, GraphHistogram(g)), func(d Difference) bool {
		other := after[d.Class]
		return isBetween(d.Got.Objects, d.Want.Objects, other.Objects) && isBetween(d.Got.Bytes, d.Want.Bytes, other.Bytes)
	})
	for i := range differences {
		differences[i].Oracle = graphOracle
	}
	return differences, nil
}

const graphOracle = "jvm, for the graph"

func isBetween(n, a, b uint64) bool { return min(a, b) <= n && n <= max(a, b) }

// CaptureGraph returns the graph of a JVM, into which it loads the library if need be.
func CaptureGraph(ctx context.Context, pid int, library string, request control.GraphRequest) (*graph.Graph, error) {
	jvm, err := attach.OpenContext(ctx, pid)
	if err != nil {
		return nil, err
	}
	defer jvm.Close()
	var content bytes.Buffer
	if _, err := jvm.Graph(ctx, library, request, &content); err != nil {
		return nil, fmt.Errorf("capturing the graph: %w", err)
	}
	file, err := graph.NewFile(bytes.NewReader(content.Bytes()), int64(content.Len()))
	if err != nil {
		return nil, err
	}
	return file.Load()
}

// GraphHistogram counts a graph's objects.
func GraphHistogram(g *graph.Graph) jvmrun.Histogram {
	counts := make([]jvmrun.Count, len(g.Classes))
	for o := range g.Objects() {
		counts[g.ClassOf(o)] = counts[g.ClassOf(o)].Plus(jvmrun.Count{Objects: 1, Bytes: g.Size(o)})
	}
	h := jvmrun.Histogram{}
	for id, count := range counts {
		if count.Objects > 0 {
			h.Add(g.Classes[id].Name, count)
		}
	}
	return h
}
