package snapshot

import (
	"encoding/binary"
	"strings"
	"time"
)

// output appends the format's primitive values.
type output []byte

func (o *output) uint(v uint64) { *o = binary.AppendUvarint(*o, v) }
func (o *output) int(v int64)   { *o = binary.AppendVarint(*o, v) }
func (o *output) count(n int)   { o.uint(uint64(n)) }

func (o *output) uints(values ...uint64) {
	for _, v := range values {
		o.uint(v)
	}
}

func (o *output) bool(v bool) {
	if v {
		o.uint(1)
	} else {
		o.uint(0)
	}
}

func (o *output) string(s string) {
	o.count(len(s))
	*o = append(*o, s...)
}

// headString clips s so that a head stays within maxHeadSize.
func (o *output) headString(s string) {
	if len(s) > maxHeadString {
		s = strings.ToValidUTF8(s[:maxHeadString], "")
	}
	o.string(s)
}

func (o *output) time(t time.Time) { o.int(nanos(t)) }

// size writes the bytes of count objects. Most classes have one instance size, which is
// shorter and compresses better than the product.
func (o *output) size(bytes, count uint64) {
	if count > 0 && bytes > 0 && bytes%count == 0 {
		o.uint(bytes / count)
	} else {
		o.uints(0, bytes)
	}
}

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

func fromNanos(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, n)
}

// input reads what output wrote. After the first fault it yields zeros, and failed is set.
type input struct {
	data   []byte
	at     int
	failed bool
}

func (in *input) fail() { in.at, in.failed = len(in.data), true }

func (in *input) uint() uint64 {
	if in.at < len(in.data) {
		if b := in.data[in.at]; b < 0x80 {
			in.at++
			return uint64(b)
		}
	}
	v, n := binary.Uvarint(in.data[in.at:])
	if n <= 0 {
		in.fail()
		return 0
	}
	in.at += n
	return v
}

func (in *input) int() int64 {
	v := in.uint()
	return int64(v>>1) ^ -int64(v&1)
}

func (in *input) uints(into ...*uint64) {
	for _, p := range into {
		*p = in.uint()
	}
}

// optional reads numbers for as long as there are any, and leaves the rest as they are.
func (in *input) optional(into ...*uint64) {
	for _, p := range into {
		if in.at < len(in.data) {
			*p = in.uint()
		}
	}
}

// count reads a number of rows, each of which takes at least rowSize bytes.
func (in *input) count(rowSize int) int {
	n := in.uint()
	if n > maxRows || int(n)*rowSize > len(in.data)-in.at {
		in.fail()
		return 0
	}
	return int(n)
}

func (in *input) bytes() []byte { return in.take(in.uint()) }

func (in *input) take(n uint64) []byte {
	if n > uint64(len(in.data)-in.at) {
		in.fail()
		return nil
	}
	in.at += int(n)
	return in.data[in.at-int(n) : in.at]
}

func (in *input) byte() byte {
	if b := in.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (in *input) column() input           { return input{data: in.bytes()} }
func (in *input) bool() bool              { return in.uint() != 0 }
func (in *input) string() string          { return string(in.bytes()) }
func (in *input) time() time.Time         { return fromNanos(in.int()) }
func (in *input) duration() time.Duration { return time.Duration(in.int()) }

func (in *input) size(count uint64) uint64 {
	if each := in.uint(); each != 0 {
		return each * count
	}
	return in.uint()
}
