package serve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// rowMetrics returns the series of a snapshot's largest rows. Rows are merged by stable name
// first, so that a lambda keeps its series across restarts and a name has one series across loaders.
func rowMetrics(jvm string, s *snapshot.Snapshot, top int) []prometheus.Metric {
	out := samples{jvm: jvm}

	bytes, objects := make(map[string]float64, len(s.Classes)), make(map[string]float64, len(s.Classes))
	for _, row := range s.Classes {
		bytes[row.Class.Stable] += float64(row.Bytes)
		objects[row.Class.Stable] += float64(row.Objects)
	}
	for _, class := range largest(bytes, top, strings.Compare) {
		out.add(classBytes, bytes[class], class)
		out.add(classObjects, objects[class], class)
	}

	threads := map[string]float64{}
	for _, row := range s.Process.Threads {
		threads[row.Pattern] += float64(row.Live)
	}
	for _, pattern := range largest(threads, top, strings.Compare) {
		out.add(threadsByName, threads[pattern], pattern)
	}

	waits, waited := map[string]float64{}, map[string]float64{}
	for _, row := range s.Process.Monitors {
		waits[javaname.Stable(row.Class)] += float64(row.Count)
		waited[javaname.Stable(row.Class)] += row.Wait.Seconds()
	}
	for _, class := range largest(waited, top, strings.Compare) {
		out.add(monitorWaits, waits[class], class)
		out.add(monitorWaitTime, waited[class], class)
	}

	out.addSites(s.Sites, top)
	return out.metrics
}

type siteKey struct{ memory, class, frame string }

func (a siteKey) compare(b siteKey) int {
	return cmp.Or(cmp.Compare(a.frame, b.frame), cmp.Compare(a.class, b.class), cmp.Compare(a.memory, b.memory))
}

func (s *samples) addSites(sites []snapshot.Site, top int) {
	total, live, allocated := map[string]float64{}, map[siteKey]float64{}, map[siteKey]float64{}
	for _, site := range sites {
		key := siteKey{memory: "heap", class: javaname.Stable(site.Class)}
		if len(site.Stack) > 0 {
			key.frame = site.Stack[javaname.FirstOfApplication(site.Stack)]
		}
		if site.Kind == snapshot.OffHeapSite {
			key.memory = "offheap"
		}
		total[key.memory] += float64(site.Bytes)
		live[key] += float64(site.LiveBytes)
		allocated[key] += float64(site.Bytes)
	}
	for memory, bytes := range total {
		s.add(allocatedBytes, bytes, memory)
	}
	for _, key := range largest(live, top, siteKey.compare) {
		s.add(siteLiveBytes, live[key], key.memory, key.class, key.frame)
	}
	for _, key := range largest(allocated, top, siteKey.compare) {
		s.add(siteAllocatedBytes, allocated[key], key.memory, key.class, key.frame)
	}
}

// largest returns the keys of the n largest values. Ties are broken the same way at every snapshot.
func largest[K comparable](values map[K]float64, n int, tie func(a, b K) int) []K {
	if n == 0 || len(values) == 0 {
		return nil
	}
	threshold := slices.Sorted(maps.Values(values))[max(0, len(values)-n)]
	var keys []K
	for key, value := range values {
		if value >= threshold {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b K) int { return cmp.Or(cmp.Compare(values[b], values[a]), tie(a, b)) })
	return keys[:min(n, len(keys))]
}
