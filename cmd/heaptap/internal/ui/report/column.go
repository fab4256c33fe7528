package report

import "encoding/binary"

// counts is the instances of one class at one snapshot.
type counts struct{ objects, bytes int64 }

// objectSize predicts the size of the next instance, so that only arrays need their bytes stored.
func (c counts) objectSize() int64 {
	if c.objects == 0 {
		return 0
	}
	return c.bytes / c.objects
}

// column is one class's counts over time, stored as changes. page/history.js reads it.
//
// A change is an unsigned varint: the objects added, zigzag-coded, above two flag bits. After it
// come the number of snapshots skipped and the bytes beyond the prediction, each if its flag is set.
type column struct {
	encoded []byte
	last    counts
	next    int // the snapshot after the last change
	changes int
	peak    int64
}

const (
	hasSkip = 1 << iota
	hasExtraBytes
	flagBits = iota
)

// set records the counts at a snapshot that is later than any before.
func (c *column) set(snapshot int, now counts) {
	if now == c.last {
		return
	}
	added := now.objects - c.last.objects
	extra := now.bytes - c.last.bytes - added*c.last.objectSize()
	skip := snapshot - c.next
	head := uint64(added<<1^added>>63) << flagBits
	if skip != 0 {
		head |= hasSkip
	}
	if extra != 0 {
		head |= hasExtraBytes
	}
	c.encoded = binary.AppendUvarint(c.encoded, head)
	if skip != 0 {
		c.encoded = binary.AppendUvarint(c.encoded, uint64(skip))
	}
	if extra != 0 {
		c.encoded = binary.AppendVarint(c.encoded, extra)
	}
	c.last, c.next, c.peak = now, snapshot+1, max(c.peak, now.bytes)
	c.changes++
}

// thin returns the column with its counts at the given snapshots only, which are in order.
func (c *column) thin(keep []int) column {
	var thinned column
	var now counts
	rest := c.encoded
	read := func() uint64 {
		value, n := binary.Uvarint(rest)
		rest = rest[n:]
		return value
	}
	for snapshot := 0; len(rest) > 0; snapshot++ {
		head := read()
		if head&hasSkip != 0 {
			snapshot += int(read())
		}
		for ; len(keep) > 0 && keep[0] < snapshot; keep = keep[1:] {
			thinned.set(keep[0], now)
		}
		added := unzigzag(head >> flagBits)
		now = counts{now.objects + added, now.bytes + added*now.objectSize()}
		if head&hasExtraBytes != 0 {
			now.bytes += unzigzag(read())
		}
	}
	if len(keep) > 0 {
		thinned.set(keep[0], now)
	}
	return thinned
}

func unzigzag(value uint64) int64 { return int64(value>>1) ^ -int64(value&1) }
