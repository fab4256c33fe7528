package snapshot

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/heaptap/heaptap/snapshot/internal/fileset"
)

// Open indexes the file at path together with its rotated files, or the archive that the agent
// writes at OutOfMemoryError. A cut or damaged file is no error: see [History.Damage].
func Open(path string) (*History, error) {
	if h, err := openArchive(path); !errors.Is(err, errNoArchive) {
		return h, err
	}
	h := &History{name: path, onDisk: true, names: newNames()}
	if _, err := h.Refresh(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Read indexes a file's content, which it keeps. The name is for messages.
func Read(name string, data []byte) (*History, error) {
	return ReadAt(name, bytes.NewReader(data), int64(len(data)))
}

// ReadAt is [Read] for a file that is already open. The caller keeps it open while it loads entries.
func ReadAt(name string, data io.ReaderAt, size int64) (*History, error) {
	h := &History{name: name, names: newNames()}
	g := h.newSegment(name, data)
	h.segments = []*segment{g}
	if _, err := g.scan(size); err != nil {
		return nil, err
	}
	return h, nil
}

// Refresh reads what was appended since Open or the last Refresh, also across rotations, and
// returns the new snapshots. Those that were thinned out leave Entries; the rest keep their Index.
func (h *History) Refresh() ([]*Entry, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.onDisk {
		return nil, nil
	}
	// The writer thins the older files just before a new file's first record.
	if n := len(h.segments); n > 0 && h.segments[n-1].end > 0 {
		newest := h.segments[n-1]
		if info, err := os.Stat(h.name); err == nil && os.SameFile(info, newest.info) && newest.intact() {
			if info.Size() == newest.size {
				return nil, nil
			}
			added, err := newest.scan(info.Size())
			return slices.Clone(added), err
		}
	}
	return h.reload()
}

// reload matches the segments with the files that the set has now.
func (h *History) reload() (added []*Entry, err error) {
	files, err := fileset.Open(h.name)
	if err != nil {
		return nil, err
	}
	old := h.segments
	h.segments = nil
	for _, f := range files {
		var g *segment
		if i := slices.IndexFunc(old, func(g *segment) bool { return os.SameFile(g.info, f.Info) && g.survives(f.Info.Size()) }); i >= 0 {
			g = old[i]
			old = slices.Delete(old, i, i+1)
			err = errors.Join(err, f.File.Close())
		} else {
			g = h.newSegment("", f.File)
			g.file, g.info = f.File, f.Info
		}
		g.name = f.File.Name()
		h.segments = append(h.segments, g)
		entries, scanErr := g.scan(f.Info.Size())
		if errors.Is(scanErr, ErrForeign) && len(files) > 1 {
			g.size, scanErr = f.Info.Size(), nil // one ruined file of a set is damage
		}
		added, err = append(added, entries...), errors.Join(err, scanErr)
	}
	for _, g := range old {
		err = errors.Join(err, g.file.Close())
	}
	return added, err
}

// survives brings g up to date with a truncation, and reports whether any of it is left.
func (g *segment) survives(size int64) bool {
	if g.intact() {
		return true
	}
	g.rewind(size)
	return g.end > 0
}
