package serve

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

// reading has every figure, and n MB of a possible 100 in direct buffers.
func reading(n uint64) *snapshot.Reading {
	const mb = 1 << 20
	return &snapshot.Reading{Time: snapshottest.Start.Add(time.Duration(n) * time.Minute), Process: snapshot.Process{
		RSS: (200 + n) * mb, Cgroup: (210 + n) * mb, HeapResident: 64 * mb, Metaspace: 8 * mb, MetaspaceTaken: 12 * mb, ClassSpace: mb,
		DirectBuffers: n * mb, ThreadsLive: 20, Descriptors: 30, Allocated: n * 1000 * mb, CPUTime: time.Duration(n) * time.Second,
		Limits: snapshot.Limits{Cgroup: 1024 * mb, Metaspace: 16 * mb, DirectBuffers: 100 * mb, Threads: 100, Descriptors: 1024, MilliCPUs: 1500},
	}}
}

func (r *rig) expectSamples(samples ...string) {
	r.Helper()
	r.pollAfter(time.Second)
	metrics := r.get("/metrics", http.StatusOK)
	for _, sample := range samples {
		if !strings.Contains(metrics, "\nheaptap_"+sample+"\n") {
			r.Errorf("no %s in:\n%s", sample, metrics)
		}
	}
}

func TestTheProcessIsServedBetweenSnapshots(t *testing.T) {
	r := newRig(t)
	w := r.jvm("a.htap", 1, 0)
	must(t, w.WriteReading(reading(10)))
	r.expectSamples(`resource_usage_ratio{jvm="a.htap",resource="direct-buffers"} 0.1`, `resource_usage_ratio{jvm="a.htap",resource="metaspace"} 0.75`,
		`process_mapped_buffer_bytes{jvm="a.htap"} 0`, `process_cpu_limit{jvm="a.htap"} 1.5`, `agent_dropped_records_total{jvm="a.htap"} 0`)
	must(t, w.WriteReading(reading(20)))
	r.expectSamples(`resource_usage_ratio{jvm="a.htap",resource="direct-buffers"} 0.2`, `process_cpu_seconds_total{jvm="a.htap"} 20`)

	must(t, w.WriteOutOfMemory(snapshot.OutOfMemory{Time: time.Unix(1000, 0), Resource: snapshot.ClassSpaceResource}))
	must(t, w.WriteExit(snapshot.Exit{Time: time.Unix(1001, 0)}))
	must(t, w.Close())
	r.expectSamples(`jvm_out_of_memory_time_seconds{jvm="a.htap",resource="class-space"} 1000`, `jvm_exit_time_seconds{jvm="a.htap"} 1001`)
}

func TestDroppedRecordsAreServedWhileTheFileCannotGrow(t *testing.T) {
	r := newRig(t)
	w := r.jvm("a.htap", 1, 0)
	must(t, w.WriteSnapshot(&snapshot.Snapshot{Heap: snapshot.HeapSpace{Taken: 95, Capacity: 100}}))
	r.expectSamples(`agent_dropped_records_total{jvm="a.htap"} 0`, `heap_fullness_ratio{jvm="a.htap"} 0.95`)
	w.PublishDropped(1)
	w.PublishDropped(7)
	r.expectSamples(`agent_dropped_records_total{jvm="a.htap"} 7`, `jvm_running{jvm="a.htap"} 1`)
	must(t, w.Close())
	r.expectSamples(`agent_dropped_records_total{jvm="a.htap"} 7`, `jvm_running{jvm="a.htap"} 0`)
}

func TestTheNewestCallCountsAreServed(t *testing.T) {
	r := newRig(t)
	w := r.jvm("a.htap", 1, 0)
	counts := func(calls uint64) []snapshot.CallCount {
		return []snapshot.CallCount{{Class: "a.Pool", Name: "take", Signature: "(): int", Calls: calls}, {Class: "a.Pol", Name: "take", Problem: "no class"}}
	}
	const series = `method_calls_total{jvm="a.htap",method="a.Pool.take",signature="(): int"} `
	must(t, w.WriteCalls(time.Unix(1000, 0), counts(3)))
	r.expectSamples(series + "3")
	must(t, w.WriteSnapshot(&snapshot.Snapshot{Collection: snapshot.Collection{Time: time.Unix(1001, 0)}, Calls: counts(5)}))
	r.expectSamples(series + "5")
	must(t, w.WriteCalls(time.Unix(1002, 0), counts(8)))
	r.expectSamples(series + "8")
	r.expectSeries("heaptap_method_calls_total{", 1)
}
