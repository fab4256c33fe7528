package report

import "github.com/heaptap/heaptap/snapshot"

type processLine struct {
	label string
	value func(*snapshot.Process) uint64
}

var processCharts = []struct {
	title, unit string
	lines       []processLine
}{
	{"Resident memory", "bytes", []processLine{{"RSS", func(p *snapshot.Process) uint64 { return p.RSS }}}},
	{"Off-heap memory", "bytes", []processLine{{"Unsafe and direct buffers", func(p *snapshot.Process) uint64 { return p.OffHeap }}}},
	{"Metaspace and code", "bytes", []processLine{
		{"Metaspace", func(p *snapshot.Process) uint64 { return p.Metaspace }},
		{"Compiled code", func(p *snapshot.Process) uint64 { return p.CompiledCode }},
	}},
	{"Threads", "count", []processLine{{"Live", func(p *snapshot.Process) uint64 { return p.ThreadsLive }}}},
	{"Classes since the start", "count", []processLine{
		{"Loaded", func(p *snapshot.Process) uint64 { return p.ClassesLoaded }},
		{"Unloaded", func(p *snapshot.Process) uint64 { return p.ClassesUnloaded }},
	}},
}

// chartProcess leaves out what was never measured.
func chartProcess(entries []*snapshot.Entry) []chart {
	charts := []chart{}
	for _, spec := range processCharts {
		c := chart{Title: spec.title, Unit: spec.unit}
		for _, line := range spec.lines {
			values := make([]*uint64, len(entries))
			measured := false
			for i, entry := range entries {
				if value := line.value(&entry.Process); value != 0 {
					values[i], measured = &value, true
				}
			}
			if measured {
				c.Series = append(c.Series, series{line.label, values})
			}
		}
		if len(c.Series) > 0 {
			charts = append(charts, c)
		}
	}
	return charts
}
