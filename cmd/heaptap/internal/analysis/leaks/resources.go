package leaks

import (
	"cmp"
	"slices"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/trend"
	"github.com/heaptap/heaptap/snapshot"
)

// resourceRule says how a resource outside the heap is judged.
type resourceRule struct {
	kind  Kind
	class string  // names the suspect, unless a token does
	least float64 // the gain that makes it a suspect; a JVM that warms up gains less
	full  float64 // the share of its limit at which it is nearly full
	// token tells the classes of which each instance owns a part of it, so that their holder is its holder.
	token func(*class) bool
	hint  string
}

func named(names ...string) func(*class) bool {
	return func(c *class) bool { return slices.Contains(names, c.name) }
}

var (
	isBuffer      = named("java.nio.DirectByteBuffer", "java.nio.DirectByteBufferR")
	isMirror      = named("java.lang.Class")
	resourceRules = map[snapshot.Resource]resourceRule{
		snapshot.RSSResource:           {OffHeap, "native memory", 32 << 20, 0.95, nil, ""},
		snapshot.CgroupResource:        {OffHeap, "native memory", 32 << 20, 0.95, nil, ""},
		snapshot.MetaspaceResource:     {Metaspace, "java.lang.Class", 8 << 20, 0.9, isMirror, "classes are defined and never unloaded; -Xlog:class+load names them"},
		snapshot.ClassSpaceResource:    {Metaspace, "java.lang.Class", 8 << 20, 0.9, isMirror, "classes are defined and never unloaded; -Xlog:class+load names them"},
		snapshot.CodeCacheResource:     {CodeCache, "compiled code", 128 << 20, 0.95, nil, "when it is full, the JVM stops compiling"},
		snapshot.DirectBuffersResource: {OffHeap, "direct buffers", 512 << 10, 0.9, isBuffer, ""},
		snapshot.MappedBuffersResource: {OffHeap, "mapped buffers", 16 << 20, 1, isBuffer, ""},
		snapshot.ThreadsResource:       {Thread, "java.lang.Thread", 10, 0.9, func(c *class) bool { return c.isThread }, ""},
		snapshot.DescriptorsResource:   {Descriptor, "java.io.FileDescriptor", 20, 0.9, named("java.io.FileDescriptor"), "files or sockets are opened and never closed"},
	}
)

// gauge is one measure of the process over time.
type gauge struct {
	trend.Fit
	values series
	points []Point
}

// measure fits one figure of the readings, from where it was first measured.
func measure(readings []snapshot.Reading, least float64, figure func(i int) uint64) (g gauge) {
	first := 0
	for first < len(readings) && figure(first) == 0 {
		first++
	}
	var clock trend.Clock
	for _, i := range trend.Thin(len(readings)-first, func(i int) (time.Time, uint64, float64) {
		return readings[first+i].Time, readings[first+i].Process.Allocated, float64(figure(first + i))
	}) {
		r, value := &readings[first+i], figure(first+i)
		clock.Add(r.Time, r.Process.Allocated, i)
		g.values, g.points = append(g.values, float64(value)), append(g.points, Point{r.Time, value})
	}
	if len(readings) >= snapshot.TrendSnapshots && len(g.values) >= snapshot.TrendSnapshots-1 {
		g.Fit = clock.Fit(g.values, least)
	}
	return g
}

// suspect describes a gauge that grows.
func (g gauge) suspect(rule resourceRule, what string) Suspect {
	s := Suspect{Kind: rule.kind, Class: rule.class, token: rule.token, Series: g.points, Snapshots: g.End - g.Start + 1}
	s.since = g.points[g.Start].Time
	if rule.kind.Counted() {
		s.Objects, s.ObjectsPerHour, s.Evidence = uint64(g.values.Last()), g.PerHour, []string{rise(what, g.values, g.Fit, count)}
	} else {
		s.Bytes, s.Growth, s.BytesPerHour = uint64(g.values.Last()), uint64(g.Gain), g.PerHour
		s.Evidence = []string{rise(what, g.values, g.Fit, size)}
	}
	return s
}

// countdown is the time in which a rate fills what is free, or 0 if that is unknown or too far off to say.
func countdown(used, limit uint64, perHour float64) time.Duration {
	const longest = 10 * 365 * 24
	if hours := (float64(limit) - float64(used)) / perHour; perHour > 0 && limit > 0 && hours < longest {
		return max(time.Duration(hours*float64(time.Hour)), time.Second)
	}
	return 0
}

// judgeResources judges each resource outside the heap against its own limit, and returns those that grow.
// A collection frees buffers and classes, so the snapshots' readings are preferred to those between them.
func (v *verdict) judgeResources() (suspects []Suspect) {
	if len(v.readings) == 0 {
		return nil
	}
	readings, newest := v.readings, v.readings[len(v.readings)-1].Process
	if len(v.compared) >= max(snapshot.TrendSnapshots, len(readings)/trend.MaxPoints) && v.compared[len(v.compared)-1].Time.After(readings[len(readings)*2/3].Time) {
		readings = readingsOf(v.compared)
	}
	var whole Resource // the process or its container, whichever is nearer to its limit
	for i, usage := range newest.Usages() {
		rule := resourceRules[usage.Resource]
		if usage.Limit > 0 && rule.kind != CodeCache {
			rule.least = min(rule.least, float64(usage.Limit)/10)
		}
		g := measure(readings, rule.least, func(at int) uint64 { return readings[at].Process.Usages()[i].Used })
		if g.values == nil {
			continue
		}
		r := Resource{Usage: usage, PerHour: g.PerHour, Series: g.points}
		// Resident memory rises as the heap's pages are first used, which ends at the heap's maximum.
		isWhole := usage.Resource == snapshot.RSSResource || usage.Resource == snapshot.CgroupResource
		if !isWhole || usage.Used+v.run.Header.MaxHeap > usage.Limit+newest.HeapResident {
			r.Exhaustion = countdown(usage.Used, usage.Limit, g.PerHour)
		}
		v.Resources = append(v.Resources, r)
		switch {
		case isWhole && (whole.Limit == 0 || usage.Limit > 0 && usage.Limit-min(usage.Used, usage.Limit) <= whole.Limit-min(whole.Used, whole.Limit)):
			whole = r
		case !isWhole && g.Shape == trend.Growing:
			s := g.suspect(rule, usage.Resource.String())
			s.Exhausts, s.Exhaustion = usage.Resource, r.Exhaustion
			if rule.hint != "" {
				s.Evidence = append(s.Evidence, rule.hint)
			}
			suspects = addResource(suspects, s)
		}
	}
	return v.judgeNative(suspects, readings, whole)
}

// addResource keeps one suspect for metaspace and its class space: the one that runs out first.
func addResource(suspects []Suspect, s Suspect) []Suspect {
	i := slices.IndexFunc(suspects, func(t Suspect) bool { return t.Kind == Metaspace && s.Kind == Metaspace })
	if i < 0 {
		return append(suspects, s)
	}
	suspects[i].runsOutBy(s.Exhausts, s.Exhaustion)
	return suspects
}

// runsOutBy gives a suspect a countdown, unless it has a shorter one.
func (s *Suspect) runsOutBy(resource snapshot.Resource, left time.Duration) {
	if left > 0 && (s.Exhaustion == 0 || left < s.Exhaustion) {
		s.Exhausts, s.Exhaustion = resource, left
	}
}

// judgeNative adds the memory that is no resource of its own: that from Unsafe, and whatever else
// makes the process grow. All memory outside the heap counts against the limit of the whole.
func (v *verdict) judgeNative(suspects []Suspect, readings []snapshot.Reading, whole Resource) []Suspect {
	grows := func(resource snapshot.Resource) bool {
		return slices.ContainsFunc(suspects, func(s Suspect) bool { return s.Exhausts == resource })
	}
	first, last := readings[0].Process, readings[len(readings)-1].Process
	unsafe := measure(readingsOf(v.compared), resourceRules[snapshot.DirectBuffersResource].least, func(i int) uint64 {
		p := &v.compared[i].Process // only snapshots have OffHeap
		return p.OffHeap - min(p.DirectBuffers, p.OffHeap) + min(p.OffHeap, 1)
	})
	// The collector's own tables grow with the part of the heap that is in use.
	least := resourceRules[snapshot.RSSResource].least + max(float64(last.HeapResident)-float64(first.HeapResident), 0)/10
	other := measure(readings, least, func(i int) uint64 {
		p := &readings[i].Process
		known := p.HeapResident + p.Metaspace + p.CompiledCode + max(p.DirectBuffers, p.OffHeap)
		return (p.RSS - min(known, p.RSS)) * min(p.HeapResident, 1)
	})
	if unsafe.Shape == trend.Growing {
		suspects = append(suspects, unsafe.suspect(resourceRule{kind: OffHeap, class: "native memory", token: isBuffer}, "memory from Unsafe"))
	}
	if other.Shape == trend.Growing && !grows(snapshot.ThreadsResource) && !grows(snapshot.MappedBuffersResource) {
		s := other.suspect(resourceRules[snapshot.RSSResource], "other resident memory")
		s.Estimate, s.Evidence = true, append(s.Evidence, "resident memory grows, and the heap, metaspace, code, buffers and threads do not explain it")
		suspects = append(suspects, s)
	}
	for i := range suspects {
		if s := &suspects[i]; s.Exhausts != snapshot.MappedBuffersResource {
			s.runsOutBy(whole.Resource, countdown(whole.Used, whole.Limit, s.BytesPerHour))
		}
	}
	v.whole = whole
	return suspects
}

func readingsOf(entries []*snapshot.Entry) []snapshot.Reading {
	readings := make([]snapshot.Reading, len(entries))
	for i, e := range entries {
		readings[i] = snapshot.Reading{Time: e.Time, Process: e.Process}
	}
	return readings
}

func (r Resource) isNearlyFull() bool {
	return r.Share() >= cmp.Or(resourceRules[r.Resource].full, nearlyFull)
}

// fullest returns the resource that is furthest past the share at which it is nearly full, or nil.
func (v *verdict) fullest() *Resource {
	var worst *Resource
	for i, r := range v.Resources {
		if r.isNearlyFull() && (worst == nil || r.Share() > worst.Share()) {
			worst = &v.Resources[i]
		}
	}
	return worst
}
