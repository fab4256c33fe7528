package leaks

// bridgeGaps fills in what a field held where the search found nothing: it gave way to a pause, or
// met a table that was being resized. That looks like an emptied container, but no objects are gone.
func (h *history) bridgeGaps() {
	for _, s := range h.slots {
		for i := 1; i < len(s.entries); i++ {
			if s.wasSearched(i) {
				continue
			}
			if held, all := s.contentChange(i-1, i); held < 0 && all > held/2 {
				s.bridge(i)
			}
		}
	}
}

func (s *slot) wasSearched(column int) bool { return s.searched>>column&1 != 0 }

// contentChange is the change in bytes of a field's content, and of all objects of the same classes.
func (s *slot) contentChange(from, to int) (held, all float64) {
	for _, e := range s.edges {
		if e.kind == contained {
			held += e.bytes[to] - e.bytes[from]
			all += e.to.bytes[to] - e.to.bytes[from]
		}
	}
	return held, all
}

// bridge interpolates one column, in step with the content's classes if they explain the change.
func (s *slot) bridge(column int) {
	before, after, progress := column-1, column-1, 0.5
	if s.wasSearched(column + 1) {
		after = column + 1
	}
	if held, all := s.contentChange(before, after); held > 0 && all > held/2 && all < 2*held {
		_, part := s.contentChange(before, column)
		progress = min(max(part/all, 0), 1)
	}
	fill := func(y series) { y[column] = y[before] + progress*(y[after]-y[before]) }
	fill(s.entries)
	for _, e := range s.edges {
		if e.kind == contained {
			fill(e.count)
			fill(e.bytes)
		}
	}
}
