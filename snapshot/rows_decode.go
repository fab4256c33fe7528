package snapshot

import "github.com/heaptap/heaptap/snapshot/internal/wire"

var partReaders = map[wire.SectionType]struct {
	part Parts
	read func(*tables, *wire.Input, *Snapshot)
}{
	wire.ClassesSection:    {Classes, (*tables).readClasses},
	wire.ReferencesSection: {References, (*tables).readReferences},
	wire.HoldingsSection:   {Holdings, (*tables).readHoldings},
	wire.SitesSection:      {Sites, (*tables).readSites},
	wire.ThreadsSection:    {Threads, (*tables).readThreads},
	wire.CallsSection:      {Calls, (*tables).readCalls},
}

func (c *chunk) load(s *Snapshot, sections []wire.Section, parts Parts) error {
	t := c.definitions(parts)
	for _, sec := range sections {
		reader := partReaders[sec.Type]
		if parts&reader.part == 0 {
			continue
		}
		if err := sec.Decode(c.segment.data, func(in *wire.Input) { reader.read(&t, in, s) }); err != nil {
			return c.segment.history.reportSection(c.segment, sec, err)
		}
	}
	return nil
}

func (t *tables) readClasses(in *wire.Input, s *Snapshot) {
	rows := wire.Resize(s.Classes, in.Count(3))
	var id uint64
	for i := range rows {
		id += in.Uint()
		rows[i].Class = t.class(id)
	}
	for i := range rows {
		rows[i].Objects = in.Uint()
	}
	for i := range rows {
		rows[i].Bytes = in.Size(rows[i].Objects)
	}
	s.Classes = rows
}

func (t *tables) readReferences(in *wire.Input, s *Snapshot) {
	rows := wire.Resize(s.References, in.Count(4))
	var id uint64
	for i := range rows {
		id += in.Uint()
		r, l := &rows[i], t.link(id)
		r.From, r.Field, r.To = t.class(uint64(l.from)), t.field(l.field), t.class(uint64(l.to))
	}
	for i := range rows {
		rows[i].Count = in.Uint()
	}
	for i := range rows {
		rows[i].Bytes = in.Size(rows[i].Count)
	}
	for i := range rows {
		rows[i].Samples = uint32(in.Uint())
	}
	s.References = rows
}

func (t *tables) readHoldings(in *wire.Input, s *Snapshot) {
	rows := wire.Resize(s.Holdings, in.Count(5))
	var id uint64
	for i := range rows {
		id += in.Uint()
		r, l := &rows[i], t.link(id)
		r.From, r.Field = t.class(uint64(l.from)), t.field(l.field)
		r.Container, r.Content = t.class(uint64(l.container)), t.class(uint64(l.to))
	}
	for i := range rows {
		rows[i].Count = in.Uint()
	}
	for i := range rows {
		rows[i].Bytes = in.Size(rows[i].Count)
	}
	for i := range rows {
		rows[i].Entries = in.Uint()
	}
	for i := range rows {
		rows[i].Truncated = in.Bool()
	}
	s.Holdings = rows
}

func (t *tables) readSites(in *wire.Input, s *Snapshot) {
	s.Sites = readRows(in, 9, func() Site {
		return Site{
			Kind: SiteKind(in.Uint()), Class: t.string(in.Uint()), Thread: t.string(in.Uint()),
			Objects: in.Uint(), Bytes: in.Uint(), LiveObjects: in.Uint(), LiveBytes: in.Uint(), Exact: in.Bool(),
			Stack: readRows(in, 1, func() string { return t.string(in.Uint()) }),
		}
	})
}

func (t *tables) readThreads(in *wire.Input, s *Snapshot) {
	s.Process.Threads = readRows(in, 2, func() ThreadCount {
		return ThreadCount{Pattern: t.string(in.Uint()), Live: in.Uint()}
	})
	s.Process.Monitors = readRows(in, 3, func() MonitorWait {
		return MonitorWait{Class: t.string(in.Uint()), Count: in.Uint(), Wait: in.Duration()}
	})
}

// readRows reads a count and that many rows of at least minSize bytes.
func readRows[R any](in *wire.Input, minSize int, read func() R) []R {
	rows := wire.Resize([]R(nil), in.Count(minSize))
	for i := range rows {
		rows[i] = read()
	}
	return rows
}
