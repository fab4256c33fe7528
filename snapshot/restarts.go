package snapshot

import (
	"hash/fnv"
	"path/filepath"
	"time"

	"github.com/heaptap/heaptap/snapshot/internal/fileset"
	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// Restarts describes the files of a program that writes under a new name at each start.
// A run's files are removed only if its Writer had the same Glob, host and main class, it has
// ended, and they still have the name that it gave them. So a file that somebody named is safe.
type Restarts struct {
	// Glob matches the absolute path of each run's snapshot file, as in filepath.Glob.
	Glob string
	// Evidence lists, by the path of a snapshot file, the graphs and archives that go when it goes.
	// They do not count towards the Writer's cap. It may be nil.
	Evidence func() map[string][]string
}

// SpanRestarts makes the size cap cover the earlier runs as well: the Writer removes the
// shortest of them as it needs room. Call it before the first record.
func (w *Writer) SpanRestarts(r Restarts) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encoder.nameMark = r.nameMark(w.path)
	w.files.Allowance = r.before(w.path, w.encoder.header).Allowance
}

// TrimEvidence removes the Evidence of the runs before the one with this path and header,
// shortest first, until it takes at most maxBytes or only that of the longest run is left.
// It returns the size of what is left.
func (r Restarts) TrimEvidence(path string, header Header, maxBytes int64) (kept int64) {
	return r.before(path, header).TrimEvidence(maxBytes)
}

func (r Restarts) before(path string, own Header) *fileset.Restarts {
	return &fileset.Restarts{
		Own: path, Started: own.Started, Glob: r.Glob, Evidence: r.Evidence,
		Recognise: func(set string, in *wire.Input) (time.Time, bool) {
			header := readHeader(in)
			var mark uint64
			in.Optional(&mark)
			sameProgram := header.Host == wire.ClipHeadText(own.Host) && header.Main == wire.ClipHeadText(own.Main)
			return header.Started, sameProgram && mark == r.nameMark(set)
		},
	}
}

// nameMark goes into the header of a file whose name was made from a pattern. It is never 0.
func (r Restarts) nameMark(path string) uint64 {
	hash := fnv.New32a()
	hash.Write([]byte(filepath.Base(r.Glob) + "/" + filepath.Base(path)))
	return uint64(hash.Sum32() | 1)
}
