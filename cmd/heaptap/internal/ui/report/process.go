package report

import (
	"slices"

	"github.com/heaptap/heaptap/snapshot"
)

type processLine struct {
	label, style string
	value        func(*snapshot.Process) uint64
}

type processChart struct {
	title, unit string
	lines       []processLine
}

// memoryChart is on the first screen.
var memoryChart = processChart{"Memory of the process", "bytes", []processLine{
	{"Resident", "area", func(p *snapshot.Process) uint64 { return p.RSS }},
	{"Heap, resident", "", func(p *snapshot.Process) uint64 { return p.HeapResident }},
	{"Metaspace", "", func(p *snapshot.Process) uint64 { return p.Metaspace }},
	{"Code cache", "", func(p *snapshot.Process) uint64 { return p.CompiledCode }},
	{"Direct buffers", "", func(p *snapshot.Process) uint64 { return p.DirectBuffers }},
	{"Mapped buffers", "", func(p *snapshot.Process) uint64 { return p.MappedBuffers }},
	{"Unsafe and direct", "", func(p *snapshot.Process) uint64 { return p.OffHeap }},
	{"Container", "", func(p *snapshot.Process) uint64 {
		if p.Limits.Cgroup == 0 {
			return 0 // with no limit, the cgroup is often the whole login session
		}
		return p.Cgroup
	}},
	{"Limit", "limit", func(p *snapshot.Process) uint64 { return p.Limits.RSS }},
}}

var processCharts = []processChart{
	{"Metaspace", "bytes", []processLine{
		{"Metaspace", "area", func(p *snapshot.Process) uint64 { return p.Metaspace }},
		{"Class space", "", func(p *snapshot.Process) uint64 { return p.ClassSpace }},
		{"Limit", "limit", func(p *snapshot.Process) uint64 { return p.Limits.Metaspace }},
	}},
	{"Code cache", "bytes", []processLine{
		{"Compiled code", "area", func(p *snapshot.Process) uint64 { return p.CompiledCode }},
		{"Limit", "limit", func(p *snapshot.Process) uint64 { return p.Limits.CompiledCode }},
	}},
	{"Off-heap memory", "bytes", []processLine{
		{"Direct buffers", "area", func(p *snapshot.Process) uint64 { return p.DirectBuffers }},
		{"Mapped buffers", "", func(p *snapshot.Process) uint64 { return p.MappedBuffers }},
		{"Unsafe and direct buffers", "", func(p *snapshot.Process) uint64 { return p.OffHeap }},
		{"Limit of direct buffers", "limit", func(p *snapshot.Process) uint64 { return p.Limits.DirectBuffers }},
	}},
	{"Threads", "count", []processLine{
		{"Live", "area", func(p *snapshot.Process) uint64 { return p.ThreadsLive }},
		{"Limit", "limit", func(p *snapshot.Process) uint64 { return p.Limits.Threads }},
	}},
	{"File descriptors", "count", []processLine{
		{"Open", "area", func(p *snapshot.Process) uint64 { return p.Descriptors }},
		{"Limit", "limit", func(p *snapshot.Process) uint64 { return p.Limits.Descriptors }},
	}},
	{"Classes since the start", "count", []processLine{
		{"Loaded", "", func(p *snapshot.Process) uint64 { return p.ClassesLoaded }},
		{"Unloaded", "", func(p *snapshot.Process) uint64 { return p.ClassesUnloaded }},
	}},
}

// chartProcess leaves out what was never measured. Of very many readings, each point has the highest of a few.
func chartProcess(readings []snapshot.Reading) processData {
	data := processData{Charts: []chart{}}
	points := slices.Collect(slices.Chunk(readings, len(readings)/maxBuckets+1))
	for _, point := range points {
		data.Times = append(data.Times, epochSeconds(point[len(point)-1].Time))
	}
	data.Memory = memoryChart.fill(points)
	for _, spec := range processCharts {
		if c := spec.fill(points); c != nil {
			data.Charts = append(data.Charts, *c)
		}
	}
	return data
}

// fill returns nil if there would be nothing but limits.
func (spec processChart) fill(points [][]snapshot.Reading) *chart {
	c := &chart{Title: spec.title, Unit: spec.unit}
	for _, line := range spec.lines {
		values := make([]*uint64, len(points))
		measured := false
		for i, readings := range points {
			var highest uint64
			for j := range readings {
				highest = max(highest, line.value(&readings[j].Process))
			}
			if highest != 0 {
				values[i], measured = &highest, true
			}
		}
		if measured && (line.style != "limit" || len(c.Series) > 0) {
			c.Series = append(c.Series, series{Label: line.label, Style: line.style, Values: values})
		}
	}
	if len(c.Series) == 0 {
		return nil
	}
	return c
}
