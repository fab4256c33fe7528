package snapshot

import "slices"

// Retain returns a copy of the entry that keeps its rows in memory, still compressed, so that
// loading it again reads nothing from the file. What cannot be read now is left for Load to report.
func (e *Entry) Retain() *Entry {
	kept := *e
	kept.sections = slices.Clone(e.sections)
	for i, s := range kept.sections {
		if partReaders[s.typ].part == 0 || s.retained != nil {
			continue
		}
		stored := make([]byte, s.stored)
		if n, _ := e.run.segment.data.ReadAt(stored, s.offset); n == len(stored) {
			kept.sections[i].retained = stored
		}
	}
	return &kept
}
