package snapshot

// SectionTypes is how many types of section the format has.
const SectionTypes = int(collectionsSection)

// Seal returns a record with right checksums around any content, so that a fuzzer gets past them.
func Seal(typ byte, head []byte, sections [][]byte) []byte {
	b := recordBuilder{head: head[:min(len(head), maxHeadSize/2)]}
	for i, content := range sections {
		b.section(sectionType(i+1), len(content), func(o *output) { *o = append(*o, content...) })
	}
	return b.appendTo(nil, recordType(typ), 1)
}

// WithVersion returns a record without sections that claims another version of the format.
func WithVersion(version byte) []byte {
	record := Seal(byte(headerRecord), nil, nil)
	record[versionAt] = version
	le.PutUint32(record[checksumAt:], checksum(record[:checksumAt], record[frameSize:len(record)-trailerSize]))
	return record
}
