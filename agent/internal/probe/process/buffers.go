package process

import (
	"errors"
	"math"
	"time"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// poolFields names the static fields behind the BufferPoolMXBeans.
type poolFields struct {
	jdks          jvmversion.Range
	direct, limit string // in java.nio.Bits
	unmapper      string // the class whose totalSize counts mapped buffers
}

var poolFieldsByJDK = []poolFields{
	{jvmversion.Range{From: 8, To: 10}, "totalCapacity", "maxMemory", "sun/nio/ch/FileChannelImpl$Unmapper"},
	{jvmversion.Range{From: 11, To: 13}, "TOTAL_CAPACITY", "MAX_MEMORY", "sun/nio/ch/FileChannelImpl$Unmapper"},
	{jvmversion.Range{From: 14, To: math.MaxInt}, "TOTAL_CAPACITY", "MAX_MEMORY", "sun/nio/ch/FileChannelImpl$DefaultUnmapper"},
}

// bufferPools reads the class library's counts of direct and mapped buffers.
type bufferPools struct {
	vm             *vmvars.VM
	direct, mapped *heapLong
	limit          uint64
	attaching      timeLimited
}

func findBufferPools(t *jvmti.Thread, vm *vmvars.VM) (*bufferPools, error) {
	version, err := hotspot.Version(t)
	if err != nil {
		return nil, err
	}
	for _, fields := range poolFieldsByJDK {
		if fields.jdks.Contains(version) {
			pools := &bufferPools{vm: vm}
			if err := t.InFrame(func() error { return pools.find(t, fields) }); err != nil {
				return nil, err
			}
			return pools, nil
		}
	}
	return nil, errors.ErrUnsupported
}

func (b *bufferPools) find(t *jvmti.Thread, fields poolFields) error {
	bits, err := t.FindClass("java/nio/Bits")
	if err != nil {
		return err
	}
	limitField, err := t.GetStaticFieldID(bits, fields.limit, "J")
	if err != nil {
		return err
	}
	limit, err := t.GetStaticLongField(bits, limitField)
	if err != nil {
		return err
	}
	b.limit = finite(uint64(limit))
	if b.direct, err = findAtomicLong(t, b.vm, bits, fields.direct); err != nil {
		return err
	}
	unmapper, err := t.FindClass(fields.unmapper)
	if err != nil {
		return err
	}
	b.mapped, err = findStaticLong(t, b.vm, unmapper, "totalSize")
	return err
}

// read leaves a figure as it is if that cannot be read now.
func (b *bufferPools) read(p *snapshot.Process, usedHeap uint64) {
	p.Limits.DirectBuffers = b.limit
	q := b.vm.Query()
	if !q.Enabled("UseZGC") {
		b.direct.readMemory(b.vm, &p.DirectBuffers)
		b.mapped.readMemory(b.vm, &p.MappedBuffers)
		return
	}
	// ZGC corrects a handle only when a JVM thread uses it. Attaching one allocates, so the heap must have room.
	if usedHeap < uint64(q.Word(q.Flag("MaxHeapSize")))/4*3 {
		b.readOnThread(p)
	}
}

// readOnThread waits a second at most. No thread can attach during a safepoint, and the one at an
// OutOfMemoryError lasts until the pending snapshots, which need these figures, are in the archive.
func (b *bufferPools) readOnThread(p *snapshot.Process) {
	direct, mapped := p.DirectBuffers, p.MappedBuffers
	if b.attaching.run(time.Second, func() {
		_ = bridge.WithThread(func(t *jvmti.Thread) error {
			return errors.Join(b.direct.readJNI(t, &direct), b.mapped.readJNI(t, &mapped))
		})
	}) {
		p.DirectBuffers, p.MappedBuffers = direct, mapped
	}
}
