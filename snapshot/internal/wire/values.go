package wire

import (
	"encoding/binary"
	"strings"
	"time"
)

// Output appends the format's primitive values.
type Output []byte

// Uint writes an unsigned number.
func (o *Output) Uint(v uint64) { *o = binary.AppendUvarint(*o, v) }

// Int writes a signed number.
func (o *Output) Int(v int64) { *o = binary.AppendVarint(*o, v) }

// Count writes a number of rows or bytes.
func (o *Output) Count(n int) { o.Uint(uint64(n)) }

// Uints writes each value in turn.
func (o *Output) Uints(values ...uint64) {
	for _, v := range values {
		o.Uint(v)
	}
}

// Bool writes a flag.
func (o *Output) Bool(v bool) {
	if v {
		o.Uint(1)
	} else {
		o.Uint(0)
	}
}

// Text writes a length and the bytes of s.
func (o *Output) Text(s string) {
	o.Count(len(s))
	*o = append(*o, s...)
}

// HeadText writes s, clipped so that a head stays within its limit.
func (o *Output) HeadText(s string) { o.Text(ClipHeadText(s)) }

// ClipHeadText returns what HeadText keeps of s.
func ClipHeadText(s string) string {
	if len(s) > maxHeadString {
		return strings.ToValidUTF8(s[:maxHeadString], "")
	}
	return s
}

// Time writes t as its Nanos.
func (o *Output) Time(t time.Time) { o.Int(Nanos(t)) }

// Size writes the bytes of count objects. Most classes have one instance size, which is
// shorter and compresses better than the product.
func (o *Output) Size(bytes, count uint64) {
	if count > 0 && bytes > 0 && bytes%count == 0 {
		o.Uint(bytes / count)
	} else {
		o.Uints(0, bytes)
	}
}

// Nanos counts from the Unix epoch, and is 0 for the zero time.
func Nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

// FromNanos undoes Nanos.
func FromNanos(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, n)
}

// Input reads what Output wrote. After the first fault it yields zeros, and Failed is set.
type Input struct {
	data   []byte
	at     int
	Failed bool
}

// Fail marks the input as malformed.
func (in *Input) Fail() { in.at, in.Failed = len(in.data), true }

// Uint reads an unsigned number.
func (in *Input) Uint() uint64 {
	if in.at < len(in.data) {
		if b := in.data[in.at]; b < 0x80 {
			in.at++
			return uint64(b)
		}
	}
	v, n := binary.Uvarint(in.data[in.at:])
	if n <= 0 {
		in.Fail()
		return 0
	}
	in.at += n
	return v
}

// Int reads a signed number.
func (in *Input) Int() int64 {
	v := in.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Uints reads each value in turn.
func (in *Input) Uints(into ...*uint64) {
	for _, p := range into {
		*p = in.Uint()
	}
}

// Optional reads numbers for as long as there are any, and leaves the rest as they are.
func (in *Input) Optional(into ...*uint64) {
	for _, p := range into {
		if in.at < len(in.data) {
			*p = in.Uint()
		}
	}
}

// Count reads a number of rows, each of which takes at least rowSize bytes.
func (in *Input) Count(rowSize int) int {
	n := in.Uint()
	if n > MaxRows || int(n)*rowSize > len(in.data)-in.at {
		in.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads a length and that many bytes, without copying them.
func (in *Input) Bytes() []byte { return in.take(in.Uint()) }

func (in *Input) take(n uint64) []byte {
	if n > uint64(len(in.data)-in.at) {
		in.Fail()
		return nil
	}
	in.at += int(n)
	return in.data[in.at-int(n) : in.at]
}

func (in *Input) byte() byte {
	if b := in.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (in *Input) column() Input { return Input{data: in.Bytes()} }

// Bool reads a flag.
func (in *Input) Bool() bool { return in.Uint() != 0 }

// Text reads a string.
func (in *Input) Text() string { return string(in.Bytes()) }

// Time reads a time.
func (in *Input) Time() time.Time { return FromNanos(in.Int()) }

// Duration reads signed nanoseconds.
func (in *Input) Duration() time.Duration { return time.Duration(in.Int()) }

// Size reads the total bytes of count objects.
func (in *Input) Size(count uint64) uint64 {
	if each := in.Uint(); each != 0 {
		return each * count
	}
	return in.Uint()
}
