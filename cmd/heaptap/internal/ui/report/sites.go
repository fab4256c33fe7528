package report

import (
	"cmp"
	"slices"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/snapshot"
)

// internSites lists each frame once, and turns the stacks into positions in that list.
func internSites(sites []snapshot.Site) (frames []string, rows []siteRow) {
	rows = []siteRow{}
	ids := map[string]int{}
	intern := func(frame string) int {
		id, known := ids[frame]
		if !known {
			id = len(frames)
			ids[frame], frames = id, append(frames, frame)
		}
		return id
	}
	for _, site := range sites {
		row := siteRow{OffHeap: site.Kind == snapshot.OffHeapSite, Objects: site.Objects, Bytes: site.Bytes, LiveBytes: site.LiveBytes, Exact: site.Exact}
		if len(site.Stack) == 0 {
			row.Stack = []int{intern("other stacks")}
		}
		for _, frame := range slices.Backward(site.Stack) {
			row.Stack = append(row.Stack, intern(frame))
		}
		unnamed := "other classes"
		if row.OffHeap {
			unnamed = "off-heap memory"
		}
		row.Stack = append(row.Stack, intern(cmp.Or(javaname.Stable(site.Class), unnamed)))
		rows = append(rows, row)
	}
	return frames, rows
}
