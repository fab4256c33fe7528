// Package queue carries records from the probes' C callbacks, which run on the JVM's threads, to a goroutine.
package queue

import (
	"encoding/binary"
	"iter"
	"regexp"

	"github.com/heaptap/heaptap/internal/javaname"
)

// Kind says what a record tells.
type Kind uint64

// The kinds of record.
const (
	// Method describes method ID: its Class, Name and File, and its lines in Table.
	Method Kind = iota
	// Begin is thread ID, which started under Name, or a sampled allocation: Amount bytes of Class,
	// by the thread called Name, with its frames in Table.
	Begin
	// End is the freeing of the block that began with the same ID.
	End
	// Wait is a wait of Amount nanoseconds for a monitor of Class.
	Wait
)

// Record is one event. Its texts are in the JVM's spelling and encoding.
type Record struct {
	Kind     Kind
	ID       uint64
	Amount   uint64
	Interval uint64 // the sampling interval that chose it
	Time     int64  // on the monotonic clock

	Class, Name, File, Table []byte
}

// Records decodes a batch. Each step overwrites the record, whose slices point into the batch.
func Records(batch []byte) iter.Seq[*Record] {
	const numbersSize, sizesSize = 5 * 8, 4 * 4
	return func(yield func(*Record) bool) {
		var r Record
		for len(batch) > 0 {
			number := func(i int) uint64 { return binary.NativeEndian.Uint64(batch[8*i:]) }
			r.Kind, r.ID, r.Amount, r.Interval, r.Time = Kind(number(0)), number(1), number(2), number(3), int64(number(4))
			sizes := batch[numbersSize:]
			batch = sizes[sizesSize:]
			for i, part := range [...]*[]byte{&r.Class, &r.Name, &r.File, &r.Table} {
				size := binary.NativeEndian.Uint32(sizes[4*i:])
				*part, batch = batch[:size], batch[size:]
			}
			if !yield(&r) {
				return
			}
		}
	}
}

// ClassName returns the stable source name of a class that a record names.
func ClassName(signature []byte) string {
	return javaname.Stable(javaname.Source(string(signature)))
}

// Ids in hexadecimal would otherwise give each thread a pattern of its own.
var serial = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|\b[0-9a-f]{7,}\b|[0-9]+`)

// ThreadPattern returns a thread's name with "#" for each number or id: "pool-#-thread-#".
func ThreadPattern(name []byte) string {
	const longest = 200
	return serial.ReplaceAllLiteralString(javaname.DecodeModifiedUTF8(string(name[:min(len(name), longest)])), "#")
}
