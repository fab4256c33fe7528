package wire

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// Errors that package snapshot passes on under the same names.
var (
	ErrForeign = errors.New("not a heaptap file")
	ErrVersion = errors.New("written in a newer format; upgrade heaptap to read it")
)

// A record is a frame, a head, a body of sections, and a trailer that repeats the frame's checksum.
// The head is enough to index a file, and the trailer shows that the write was completed.
const (
	Magic         = "\x89HTP"
	formatVersion = 1

	versionAt  = 4
	typeAt     = 5
	headSizeAt = 6
	chunkAt    = 8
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
	MaxRows        = 1 << 22
)

// RecordType says what a record holds. A reader passes over the types that it does not know.
type RecordType uint8

// The types of record.
const (
	HeaderRecord RecordType = iota + 1
	SnapshotRecord
	CollectionsRecord
	WindowRecord
	ReadingRecord
	OutOfMemoryRecord
	ExitRecord
	CallsRecord
)

// SectionType says what a section holds.
type SectionType uint8

// The types of section.
const (
	ClassDefinitions SectionType = iota + 1
	FieldDefinitions
	StringDefinitions
	LinkDefinitions
	ClassesSection
	ReferencesSection
	HoldingsSection
	SitesSection
	ThreadsSection
	CollectionsSection
	CallsSection
)

func checksum(parts ...[]byte) (sum uint32) {
	table := crc32.MakeTable(crc32.Castagnoli)
	for _, part := range parts {
		sum = crc32.Update(sum, table, part)
	}
	return sum
}

var le = binary.LittleEndian

// TypeOf returns the type of the record that data starts with.
func TypeOf(data []byte) RecordType { return RecordType(data[typeAt]) }

// EndsAt reports whether the record with the given checksum ends at offset end.
func EndsAt(from io.ReaderAt, end int64, checksum uint32) bool {
	var trailer [trailerSize]byte
	n, _ := from.ReadAt(trailer[:], end-trailerSize)
	return n == trailerSize && le.Uint32(trailer[:]) == checksum
}
