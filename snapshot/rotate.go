package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Every file of a set stands alone, and so does every prefix of a file. Thinning therefore needs
// no copy and no free space: it truncates an old file after its first snapshot, and later removes it.
const (
	rotatedInfix = ".old-"
	filesPerSet  = 16 // a file's usual share of the budget
	trendShare   = 4  // thinned files may take a quarter of the budget
	maxRotated   = 48
)

// SetPath returns the path under which a rotated file's set is written and opened.
// It returns any other path unchanged.
func SetPath(path string) string {
	set, _ := splitRotated(path)
	return set
}

func splitRotated(path string) (set string, number uint64) {
	if at := strings.LastIndex(path, rotatedInfix); at > 0 {
		number, err := strconv.ParseUint(path[at+len(rotatedInfix):], 10, 32)
		if err == nil && number > 0 && path == rotatedPath(path[:at], number) {
			return path[:at], number
		}
	}
	return path, 0
}

func rotatedPath(set string, number uint64) string {
	return fmt.Sprintf("%s%s%06d", set, rotatedInfix, number)
}

type rotatedFile struct {
	path   string
	number uint64
	size   int64
	trend  int64 // its size when thinned: up to the end of its first snapshot, or 0
}

// rotatedFiles lists the older files of a set, oldest first.
func rotatedFiles(set string) ([]rotatedFile, error) {
	folder, base := filepath.Split(set)
	entries, err := os.ReadDir(cmp.Or(folder, "."))
	if err != nil {
		return nil, err
	}
	var files []rotatedFile
	for _, entry := range entries {
		if name, number := splitRotated(entry.Name()); name == base && number > 0 && entry.Type().IsRegular() {
			files = append(files, rotatedFile{path: folder + entry.Name(), number: number})
		}
	}
	slices.SortFunc(files, func(a, b rotatedFile) int { return cmp.Compare(a.number, b.number) })
	return files, nil
}

// rotate renames the file while it is still locked, and starts a new one.
func (w *Writer) rotate() error {
	files, err := rotatedFiles(w.path)
	if err != nil {
		return err
	}
	number := uint64(1)
	if len(files) > 0 {
		number = files[len(files)-1].number + 1
	}
	if err := os.Rename(w.path, rotatedPath(w.path, number)); err != nil {
		return err
	}
	old := w.file
	w.file = nil
	return errors.Join(w.ensureOpen(), old.Close())
}

// budget decides when to rotate and what to thin.
type budget struct {
	total       int64 // for the whole set; 0 if there is no limit
	file        int64 // kept free for the current file
	systemLimit int64 // the size past which the system refused to extend a file; 0 if it never did
}

// admits reports whether a record may be appended to a file that is not empty.
func (b *budget) admits(fileSize, recordSize int64, typ recordType) bool {
	size := fileSize + recordSize
	if b.systemLimit > 0 && size > b.systemLimit {
		return false
	}
	if b.total == 0 {
		return true
	}
	limit := cmp.Or(b.file, b.total/filesPerSet)
	if typ == snapshotRecord {
		// Rotate a little early, so that a file starts with a snapshot and thins to just that.
		limit -= limit / 8
	}
	return size <= limit
}

// makeRoom thins the older files for a new one, whose first record has firstSize bytes.
func (b *budget) makeRoom(set string, firstSize int64) error {
	if b.total == 0 {
		return nil
	}
	if firstSize > b.total {
		return fmt.Errorf("%s: one record of %d bytes exceeds the size cap of %d; raise the cap", set, firstSize, b.total)
	}
	// A first record has every name, so small files would hold little else.
	b.file = max(b.total/filesPerSet, min(4*firstSize, b.total/trendShare), firstSize)
	files, err := rotatedFiles(set)
	if err != nil {
		return err
	}
	for i := range files {
		if err := files[i].measure(); err != nil {
			return err
		}
	}
	return thin(files, b.total-b.file, b.total/trendShare)
}

func (f *rotatedFile) measure() error {
	file, info, err := openRegular(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	f.size = info.Size()
	s := newScanner(file, 0, f.size)
	for s.next() {
		if s.record.typ == snapshotRecord {
			f.trend = s.at
			break
		}
	}
	return s.err
}

// thin shrinks files, oldest first, until they fit in room.
func thin(files []rotatedFile, room, trendRoom int64) error {
	for {
		var size, trendSize int64
		thinned := 0 // files[:thinned] have nothing left to cut off
		for i, f := range files {
			size += f.size
			if i == thinned && f.size == f.trend {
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
			if f.size = f.trend; f.size > 0 {
				err = os.Truncate(f.path, f.size)
				break
			}
			err = os.Remove(f.path)
			files = slices.Delete(files, thinned, thinned+1)
		default:
			i := leastMissed(files, thinned)
			err = os.Remove(files[i].path)
			files = slices.Delete(files, i, i+1)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// leastMissed picks the file among the first n whose removal leaves the smallest gap.
// The oldest goes last, since a trend is measured from it.
func leastMissed(files []rotatedFile, n int) int {
	best, bestGap := 0, uint64(0)
	for i := 1; i < n; i++ {
		gap := files[min(i+1, len(files)-1)].number - files[i-1].number
		if best == 0 || gap < bestGap {
			best, bestGap = i, gap
		}
	}
	return best
}
