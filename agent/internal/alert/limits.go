package alert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// thresholds compares each snapshot with the limits.
type thresholds struct {
	raised map[subject]uint64 // with the limit that it passed
	sizes  map[string]uint64  // of the last snapshot's classes, while the top line is on
}

// check returns the alerts that a snapshot raises. One that was raised before comes again only
// after its subject has fallen below half its limit, or that limit has changed.
func (t *thresholds) check(s *snapshot.Snapshot, settings options.Options, maxHeap uint64) (raised []Alert) {
	before := t.raised
	t.raised = map[subject]uint64{}
	passes := func(about subject, figure, limit uint64) bool {
		known := before[about] == limit
		if limit == 0 || figure < limit/2 || (figure < limit && !known) {
			return false
		}
		t.raised[about] = limit
		return !known
	}
	share := func(bytes uint64) string {
		return fmt.Sprintf("%s, %d%% of the maximum heap", humanize.IBytes(bytes), bytes*100/maxHeap)
	}

	limit := maxHeap * uint64(settings.AlertClass) / 100
	if limit > 0 && s.Heap.Taken >= limit/2 {
		for name, bytes := range sizesByName(s) {
			if about := (subject{"class", name}); passes(about, bytes, limit) {
				raised = append(raised, Alert{subject: about, bytes: bytes, limit: limit, message: name + " takes " + share(bytes)})
			}
		}
	}
	// The capacity can change, so this limit is remembered as a percentage.
	if about := (subject{kind: "heap"}); passes(about, uint64(s.Heap.Fullness()*100), uint64(settings.AlertHeap)) {
		message := fmt.Sprintf("live objects take %s, %.0f%% of the %s that the heap can hold",
			humanize.IBytes(s.Heap.Taken), s.Heap.Fullness()*100, humanize.IBytes(s.Heap.Capacity))
		limit := s.Heap.Capacity * uint64(settings.AlertHeap) / 100
		raised = append(raised, Alert{subject: about, bytes: s.Heap.Taken, limit: limit, message: message})
	}
	used, limit := s.Process.Metaspace, settings.AlertMetaspace
	if about := (subject{kind: "metaspace"}); passes(about, used, limit) {
		message := fmt.Sprintf("metaspace takes %s, past the limit of %s", humanize.IBytes(used), humanize.IBytes(limit))
		raised = append(raised, Alert{subject: about, bytes: used, limit: limit, message: message})
	}
	return raised
}

// sizesByName adds up the classes that several loaders define.
func sizesByName(s *snapshot.Snapshot) map[string]uint64 {
	sizes := make(map[string]uint64, len(s.Classes))
	for _, row := range s.Classes {
		sizes[javaname.Stable(row.Class.Name)] += row.Bytes
	}
	return sizes
}

// topLine lists the largest classes with their growth, or is empty if that is off.
func (t *thresholds) topLine(s *snapshot.Snapshot, count int) string {
	before := t.sizes
	if t.sizes = nil; count == 0 {
		return ""
	}
	sizes := sizesByName(s)
	t.sizes = sizes

	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), strings.Compare(a, b))
	})
	names = names[:min(len(names), count)]
	for i, name := range names {
		names[i] = name + " " + humanize.IBytes(sizes[name])
		if change := int64(sizes[name] - before[name]); before != nil && change >= 0 {
			names[i] += " (+" + humanize.IBytes(uint64(change)) + ")"
		} else if before != nil {
			names[i] += " (-" + humanize.IBytes(uint64(-change)) + ")"
		}
	}
	return "top: " + strings.Join(names, ", ")
}
