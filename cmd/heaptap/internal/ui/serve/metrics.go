package serve

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/leaks"
	"github.com/heaptap/heaptap/snapshot"
)

// maxSuspects is how many of a JVM's suspects get series.
const maxSuspects = 10

// family is one metric. Its first label is always jvm.
type family struct {
	name, help string
	labels     []string
	desc       *prometheus.Desc
	valueType  prometheus.ValueType
}

var families []*family

func define(name, help string, labels ...string) *family {
	f := &family{name: "heaptap_" + name, help: help, labels: labels, valueType: prometheus.GaugeValue}
	if strings.HasSuffix(name, "_total") {
		f.valueType = prometheus.CounterValue
	}
	f.desc = prometheus.NewDesc(f.name, help, append([]string{"jvm"}, labels...), nil)
	families = append(families, f)
	return f
}

var (
	jvmInfo      = define("jvm_info", "Always 1.", "pid", "host", "main", "version", "collector", "agent")
	jvmRunning   = define("jvm_running", "1 while an agent writes the file; 0 after the JVM has exited or the agent is detached.")
	jvmStart     = define("jvm_start_time_seconds", "When the JVM started, in Unix time.")
	snapshotTime = define("snapshot_timestamp_seconds", "When the newest snapshot was taken, in Unix time.")
	snapshotAge  = define("snapshot_age_seconds", "Age of the newest snapshot, or of the JVM if it has none yet.")

	heapMax         = define("heap_max_bytes", "Maximum size of the heap.")
	heapLiveBytes   = define("heap_live_bytes", "Size of the live objects in the newest snapshot.")
	heapLiveObjects = define("heap_live_objects", "Live objects in the newest snapshot.")
	heapCapacity    = define("heap_capacity_bytes", "The most that live objects can take of the heap.")
	heapFullness    = define("heap_fullness_ratio", "The share of that capacity which the newest snapshot's objects take, with the space that they waste.")
	heapUsed        = define("heap_used_bytes", "Heap in use after the newest collection of any kind.")
	heapCommitted   = define("heap_committed_bytes", "Heap committed after the newest collection of any kind.")
	collections     = define("collections_total", "Collections recorded.", "kind")
	collectionTime  = define("collection_seconds_total", "Duration of the collections recorded.", "kind")
	classBytes      = define("class_bytes", "Shallow size of the live instances of one of the largest classes.", "class")
	classObjects    = define("class_objects", "Live instances of one of the largest classes.", "class")

	suspectCount       = define("leak_suspects", "Leak suspects. Absent while there are too few snapshots to tell.")
	suspectRank        = define("leak_suspect_rank", "1 for the likeliest suspect, 2 for the next, and so on.", "kind", "class", "holder")
	suspectBytes       = define("leak_suspect_bytes", "Estimated size of the leak.", "kind", "class", "holder")
	suspectObjects     = define("leak_suspect_objects", "Estimated objects in the leak.", "kind", "class", "holder")
	suspectGrowth      = define("leak_suspect_growth_bytes_per_second", "Estimated growth of the leak.", "kind", "class", "holder")
	suspectExhaustion  = define("leak_suspect_exhaustion_seconds", "Estimated time from the newest snapshot until the heap is full.", "kind", "class", "holder")
	allocatedBytes     = define("allocated_bytes_total", "Estimated bytes allocated at all sites.", "memory")
	siteLiveBytes      = define("site_live_bytes", "Estimated live bytes from one of the largest allocation sites.", "memory", "class", "site")
	siteAllocatedBytes = define("site_allocated_bytes_total", "Estimated bytes allocated at one of the busiest sites.", "memory", "class", "site")

	threadsByName   = define("process_named_threads", "Live threads with one of the commonest name patterns.", "pattern")
	monitorWaits    = define("monitor_waits_total", "Contended entries to the monitors of one of the most contended classes.", "class")
	monitorWaitTime = define("monitor_wait_seconds_total", "Time spent waiting for the monitors of one of the most contended classes.", "class")

	agentWalkTime  = define("agent_walk_seconds_total", "GC threads' time in heaptap's walks and hand-offs.")
	agentWriteTime = define("agent_write_seconds_total", "The agent's time spent merging, compressing and writing.")
	agentDropped   = define("agent_dropped_records_total", "Records lost to a slow or full disk.")
	agentAbandoned = define("agent_abandoned_walks_total", "Walks given up.")
	fileDamage     = define("file_damaged_bytes", "Bytes of the file that were found damaged, and skipped.")
)

// samples gathers the metrics of one JVM.
type samples struct {
	jvm     string
	metrics []prometheus.Metric
}

func (s *samples) add(f *family, value float64, labels ...string) {
	values := []string{s.jvm}
	for _, label := range labels {
		values = append(values, strings.ToValidUTF8(label, "\uFFFD"))
	}
	s.metrics = append(s.metrics, prometheus.MustNewConstMetric(f.desc, f.valueType, value, values...))
}

// addMeasured leaves out a zero, which the file has for what was not measured.
func (s *samples) addMeasured(f *family, value uint64) {
	if value != 0 {
		s.add(f, float64(value))
	}
}

// summaryMetrics returns the metrics that need no rows decoded.
func (f *follower) summaryMetrics() []prometheus.Metric {
	s := samples{jvm: f.view.Name}
	running := 0.0
	if f.view.Running {
		running = 1
	}
	s.add(jvmRunning, running)
	var damaged int64
	for _, damage := range f.history.Damage() {
		damaged += damage.Length
	}
	s.add(fileDamage, float64(damaged))
	s.add(agentDropped, float64(f.run.dropped))
	if f.view.Run != nil {
		s.addRun(f.view.Run)
	}

	if h := f.view.Header; h != nil {
		s.add(jvmInfo, 1, strconv.Itoa(h.PID), h.Host, h.Main, h.Version, h.Collector, h.Agent)
		s.addMeasured(jvmStart, uint64(max(0, h.Started.Unix())))
		s.addMeasured(heapMax, h.MaxHeap)
		s.addMeasured(heapUsed, f.run.latest.UsedAfter)
		s.addMeasured(heapCommitted, f.run.latest.Committed)
		for kind, total := range f.run.collections {
			s.add(collections, float64(total.count), snapshot.Kind(kind).String())
			s.add(collectionTime, total.duration.Seconds(), snapshot.Kind(kind).String())
		}
	}
	if f.view.Newest != nil {
		s.addSnapshot(f.view.Newest)
	}
	s.addSuspects(&f.view)
	return s.metrics
}

func (s *samples) addSnapshot(e *snapshot.Entry) {
	s.add(snapshotTime, unixSeconds(e.Time))
	s.add(heapLiveBytes, float64(e.Bytes))
	s.add(heapLiveObjects, float64(e.Objects))
	if e.Heap.Capacity != 0 {
		s.add(heapCapacity, float64(e.Heap.Capacity))
		s.add(heapFullness, e.Heap.Fullness())
	}
	s.add(agentWalkTime, e.Agent.WalkTime.Seconds())
	s.add(agentWriteTime, e.Agent.WriteTime.Seconds())
	s.add(agentAbandoned, float64(e.Agent.Abandoned))
}

func (s *samples) addSuspects(v *view) {
	if v.Leaks.State == leaks.TooLittleData || v.Leaks.State == "" {
		return
	}
	for _, resource := range v.Leaks.Resources {
		if resource.Exhaustion > 0 && resource.Resource != snapshot.HeapResource {
			s.add(resourceExhaustion, resource.Exhaustion.Seconds(), resourceLabel(resource.Resource))
		}
	}
	// A full heap's largest holders and a cache that levels off are listed too, but they are not leaking.
	growing := slices.DeleteFunc(slices.Clone(v.Leaks.Suspects), func(suspect leaks.Suspect) bool {
		return suspect.LevelsOff || suspect.BytesPerHour <= 0 && suspect.ObjectsPerHour <= 0
	})
	s.add(suspectCount, float64(len(growing)))
	seen := map[suspectKey]bool{}
	for i, suspect := range growing[:min(len(growing), maxSuspects)] {
		if seen[keyOf(suspect)] {
			continue
		}
		seen[keyOf(suspect)] = true
		labels := []string{string(suspect.Kind), suspect.Class, suspect.Holder}
		s.add(suspectRank, float64(i+1), labels...)
		s.add(suspectBytes, float64(suspect.Bytes), labels...)
		s.add(suspectObjects, float64(suspect.Objects), labels...)
		s.add(suspectGrowth, suspect.BytesPerHour/time.Hour.Seconds(), labels...)
		if suspect.Exhaustion > 0 && suspect.Exhausts == snapshot.HeapResource {
			s.add(suspectExhaustion, suspect.Exhaustion.Seconds(), labels...)
		}
	}
}

// collector exposes a fleet's published views.
type collector struct{ fleet *Fleet }

func (collector) Describe(descs chan<- *prometheus.Desc) {
	for _, f := range families {
		descs <- f.desc
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	for _, v := range c.fleet.current() {
		for _, metric := range v.metrics {
			metrics <- metric
		}
		var since time.Time
		if v.Newest != nil {
			since = v.Newest.Time
		} else if v.Header != nil {
			since = v.Header.Started
		}
		if !since.IsZero() {
			metrics <- prometheus.MustNewConstMetric(snapshotAge.desc, prometheus.GaugeValue, max(0, time.Since(since).Seconds()), v.Name)
		}
	}
}
