package fileset

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// Every file of a set stands alone, and so does every prefix of a file. Thinning therefore needs
// no copy and no free space: it truncates an old file after its first snapshot, and later removes it.
const (
	filesPerSet = 16 // a file's usual share of the budget
	trendShare  = 4  // thinned files may take a quarter of the budget
	maxRotated  = 48

	// A first record has every name, so a file of fewer than this many times its size would hold little else.
	firstRecordsPerFile = 4
)

// budget decides when to rotate and what to thin.
type budget struct {
	total       int64 // for the whole set; 0 if there is no limit
	file        int64 // kept free for the current file
	systemLimit int64 // the size past which the system refused to extend a file; 0 if it never did
}

// makeRoom thins the older files for a new one, whose first record has firstSize bytes.
func (b *budget) makeRoom(files []rotatedFile, firstSize int64) error {
	b.file = max(b.total/filesPerSet, min(firstRecordsPerFile*firstSize, b.total/trendShare), firstSize)
	return thin(files, b.total-b.file, b.total/trendShare)
}

// admits reports whether a record may be appended to a file that is not empty.
func (b *budget) admits(fileSize, recordSize int64, typ wire.RecordType) bool {
	size := fileSize + recordSize
	if b.systemLimit > 0 && size > b.systemLimit {
		return false
	}
	if b.total == 0 {
		return true
	}
	limit := b.file
	if typ == wire.SnapshotRecord {
		// Rotate a little early, so that a file starts with a snapshot and thins to just that.
		limit -= limit / 8
	}
	return size <= limit
}

// thin shrinks files, oldest first, until they fit in room.
func thin(files []rotatedFile, room, trendRoom int64) error {
	for {
		var size, trendSize int64
		thinned := 0 // files[:thinned] have nothing left to cut off
		for i, f := range files {
			size += f.size
			if i == thinned && f.size == f.thinnedSize {
				thinned++
				trendSize += f.size
			}
		}
		var err error
		switch {
		case size <= room && len(files) <= maxRotated:
			return nil
		case thinned < len(files) && trendSize <= trendRoom && (size > room || thinned < maxRotated/2):
			f := &files[thinned]
			if f.size = f.thinnedSize; f.size > 0 {
				err = os.Truncate(f.path, f.size)
				break
			}
			err = os.Remove(f.path)
			files = slices.Delete(files, thinned, thinned+1)
		default:
			i := leastInformative(files, thinned)
			err = os.Remove(files[i].path)
			files = slices.Delete(files, i, i+1)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// leastInformative picks the file among the first n whose removal leaves the smallest gap in time.
// So the many files of a crash loop go before those of a long run. The oldest goes last, since a
// trend is measured from it.
func leastInformative(files []rotatedFile, n int) int {
	gap := func(i int) []int64 {
		before, after := files[i-1], files[min(i+1, len(files)-1)]
		return []int64{max(after.time-before.time, 0), int64(after.number - before.number)}
	}
	best := 0
	for i := 1; i < n; i++ {
		if best == 0 || slices.Compare(gap(i), gap(best)) < 0 {
			best = i
		}
	}
	return best
}

// measuredFiles is rotatedFiles with their sizes.
func measuredFiles(set string) ([]rotatedFile, error) {
	files, err := rotatedFiles(set)
	for i := 0; i < len(files) && err == nil; i++ {
		err = files[i].measure()
	}
	return files, err
}

func (f *rotatedFile) measure() error {
	file, info, err := OpenRegular(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	f.size = info.Size()
	s := wire.NewScanner(file, 0, f.size)
	for s.Next() {
		isSnapshot := s.Record.Type == wire.SnapshotRecord
		if isSnapshot || s.Record.Type == wire.ReadingRecord && f.thinnedSize == 0 {
			f.thinnedSize, f.time = s.End, wire.Nanos(s.Record.Time())
		}
		if isSnapshot {
			break
		}
	}
	return s.Err
}
