package snapshot

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/snapshot/internal/fileset"
	"github.com/heaptap/heaptap/snapshot/internal/wire"
)

// Members of the archive that the agent writes at an OutOfMemoryError.
const (
	ArchiveMember      = "snapshots.htap" // the snapshot file
	ArchiveGraphMember = "heap.hgraph"    // the object graph; it is stored uncompressed, to be read in place
)

const (
	zipMagic = "PK\x03\x04"

	// An archive is unpacked into memory.
	maxArchiveSize = 1 << 30
	maxTextsSize   = 128 << 20
)

// Text is a text member of an archive, such as the thread dump.
type Text struct {
	Name    string
	Content string
}

// Texts returns an archive's members whose names end in ".txt". Other histories have none.
func (h *History) Texts() []Text { return h.texts }

var errNoArchive = errors.New("not a zip file")

func openArchive(path string) (*History, error) {
	file, info, err := fileset.OpenRegular(path)
	if err != nil {
		return nil, errNoArchive // it may be a set whose newest file is missing
	}
	defer file.Close()
	if info.Size() < int64(len(zipMagic)) || !wire.StartsWith(file, zipMagic) {
		return nil, errNoArchive
	}
	h, err := readArchive(path, file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

func readZip(file io.ReaderAt, size int64) (*zip.Reader, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("the archive is cut short or %w (%w); copy it again", ErrDamaged, err)
	}
	return archive, nil
}

// ErrNoGraph says that a file is no archive, or an archive without a graph.
var ErrNoGraph = errors.New("not an archive with a graph")

// ArchivedGraph returns the graph in an archive. It reads from file, unless the archive was packed
// again with compression: then it unpacks the graph into memory.
func ArchivedGraph(file io.ReaderAt, size int64) (*io.SectionReader, error) {
	if size < int64(len(zipMagic)) || !wire.StartsWith(file, zipMagic) {
		return nil, ErrNoGraph
	}
	archive, err := readZip(file, size)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == ArchiveGraphMember })
	if at < 0 {
		return nil, ErrNoGraph
	}
	member := archive.File[at]
	if member.Method != zip.Store {
		data, err := unpack(member, maxArchiveSize)
		return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
	}
	offset, err := member.DataOffset()
	if err != nil || offset > size || member.CompressedSize64 > uint64(size-offset) {
		return nil, fmt.Errorf("the archive's %s is cut short or %w; copy it again", member.Name, ErrDamaged)
	}
	return io.NewSectionReader(file, offset, int64(member.CompressedSize64)), nil
}

func readArchive(path string, file io.ReaderAt, size int64) (*History, error) {
	archive, err := readZip(file, size)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(archive.File, func(f *zip.File) bool { return f.Name == ArchiveMember })
	if at < 0 {
		return nil, fmt.Errorf("%w: this zip file has no %s", ErrForeign, ArchiveMember)
	}
	data, err := unpack(archive.File[at], maxArchiveSize)
	if err != nil && len(data) == 0 { // else the records' own checksums tell what is damaged
		return nil, err
	}
	h, err := Read(ArchiveMember, data)
	if err != nil {
		return nil, err
	}
	h.name, h.segments[0].name = path, path+"/"+ArchiveMember
	room := uint64(maxTextsSize)
	for _, member := range archive.File {
		if !strings.HasSuffix(member.Name, ".txt") {
			continue
		}
		text, err := unpack(member, room)
		room -= uint64(len(text))
		if err != nil {
			text = fmt.Appendf(text, "\n[%v]\n", err)
		}
		h.texts = append(h.texts, Text{member.Name, string(text)})
	}
	return h, nil
}

// unpack returns as much of a member as can be read.
func unpack(member *zip.File, limit uint64) ([]byte, error) {
	if member.UncompressedSize64 > limit {
		return nil, fmt.Errorf("%s is larger than %d MB; unzip it first", member.Name, limit>>20)
	}
	r, err := member.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", member.Name, err)
	}
	defer r.Close()
	data, err := io.ReadAll(r) // the zip reader stops at the declared size
	if err != nil {
		err = fmt.Errorf("%s: %w", member.Name, err)
	}
	return data, err
}
