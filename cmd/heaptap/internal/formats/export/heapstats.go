package export

import (
	"io"
	"slices"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/formats/heapstats"
	"github.com/heaptap/heaptap/snapshot"
)

// HeapStats writes snapshots of h, decoded with their classes and references, for HeapStats' analyzer.
func HeapStats(w io.Writer, h *snapshot.History, snapshots Snapshots) error {
	youngGCs := map[*snapshot.Header][]time.Time{}
	h.Collections(snapshot.Cursor{}, func(process *snapshot.Header, c snapshot.Collection) {
		if c.Kind == snapshot.Young {
			youngGCs[process] = append(youngGCs[process], c.Time)
		}
	})
	out := heapstats.NewWriter(w)
	for e, s := range snapshots {
		earlier, _ := slices.BinarySearchFunc(youngGCs[e.Header], e.Time, time.Time.Compare)
		if err := out.Write(e.Header, s, int64(earlier)); err != nil {
			return err
		}
	}
	return nil
}
