package snapshot

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// Errors to test for with errors.Is.
var (
	ErrForeign = errors.New("not a heaptap file")
	ErrVersion = errors.New("written in a newer format; upgrade heaptap to read it")
	ErrLocked  = errors.New("another process is writing it")
	ErrDamaged = errors.New("damaged")
)

// A record is a frame, a head, a body of sections, and a trailer that repeats the frame's checksum.
// The head is enough to index a file, and the trailer shows that the write was completed.
const (
	magic         = "\x89HTP"
	formatVersion = 1

	versionAt  = 4
	typeAt     = 5
	headSizeAt = 6
	runAt      = 8
	bodySizeAt = 12
	checksumAt = 16
	frameSize  = 20

	trailerSize = 4
)

// Limits that the writer keeps and the reader enforces, so that a length cannot claim much more
// memory than the file has bytes.
const (
	maxHeadSize    = 4096
	maxHeadString  = 512
	maxSectionSize = 64 << 20
	maxExpansion   = 64
	maxRows        = 1 << 22
)

type recordType uint8

const (
	headerRecord recordType = iota + 1
	snapshotRecord
	collectionsRecord
	windowRecord
	readingRecord
	outOfMemoryRecord
	exitRecord
)

type sectionType uint8

const (
	classDefinitions sectionType = iota + 1
	fieldDefinitions
	stringDefinitions
	linkDefinitions
	classesSection
	referencesSection
	holdingsSection
	sitesSection
	threadsSection
	collectionsSection
)

// section locates one separately compressed and checksummed part of a record's body.
type section struct {
	offset   int64
	stored   uint32 // equal to size if it is not compressed
	size     uint32
	checksum uint32
	typ      sectionType
	retained []byte // the stored bytes, after Entry.Retain
}

// link is the identity of a Reference or Holding, as the IDs of its field and classes.
type link struct{ from, field, to, container uint32 }

func checksum(parts ...[]byte) (sum uint32) {
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, table, part)
	}
	return sum
}

var le = binary.LittleEndian
