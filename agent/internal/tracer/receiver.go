package tracer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"sync/atomic"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/mem"
)

// receiver is the goroutine that turns a ring's blocks into a graph file.
type receiver struct {
	memory mapping
	ring   *ring
	users  atomic.Int32 // it and the attempt, which may not wait for it
	header chan graph.Header
	done   chan error

	out           io.Writer
	size, maxSize uint64
	// claimed is set by whichever comes first: the receiver, to begin the file, or a failed attempt, to leave it for the next.
	claimed, abandoned atomic.Bool
}

func newReceiver(memory mapping, out io.Writer, maxSize uint64) *receiver {
	r := &receiver{
		memory: memory, ring: mem.At[ring](memory.address()), out: out, maxSize: cmp.Or(maxSize, math.MaxUint64),
		header: make(chan graph.Header, 1), done: make(chan error, 1),
	}
	r.users.Store(2)
	return r
}

func (r *receiver) release() {
	if r.users.Add(-1) == 0 {
		r.memory.free()
	}
}

func (r *receiver) run() {
	err := error(&failure{outcome: cancelled}) // if it panics
	defer func() { r.done <- err }()
	defer r.release()
	defer r.ring.stop(writeFailed)
	err = r.write()
}

func (r *receiver) write() error {
	r.ring.awaitBacklog()
	if r.ring.hasFailed() || !r.claimed.CompareAndSwap(false, true) {
		return nil
	}
	file := graph.NewWriter(r)
	var catalogBytes []byte
	if err := r.ring.receive(func(b *block) error {
		data := b.data[:min(b.size, blockSize)]
		if b.stream == catalogStream {
			catalogBytes = append(catalogBytes, data...)
			return nil
		}
		return file.Append(b.segment, b.stream, data)
	}); err != nil {
		return err
	}
	header, whole := <-r.header
	if !whole {
		return nil
	}
	catalog, err := decodeCatalog(catalogBytes)
	if err != nil {
		return err
	}
	return file.Finish(header, catalog)
}

// Write counts what goes to the file.
func (r *receiver) Write(data []byte) (int, error) {
	if r.size += uint64(len(data)); r.size > r.maxSize {
		return 0, fmt.Errorf("%w: its file has outgrown %s", ErrTooLarge, inBytes(r.maxSize))
	}
	if r.abandoned.Load() {
		return 0, context.Canceled
	}
	return r.out.Write(data)
}
