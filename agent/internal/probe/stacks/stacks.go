// Package stacks takes samples with their stacks, at a rate that bounds their cost, for the probes
// alloc and offheap.
package stacks

// #include "stacks.h"
// static void set_spend(uintptr_t function) { heaptap_spend = (void *)function; }
import "C"

import (
	"sync"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/agent/internal/probe/sites"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
)

// Capabilities are what a sample's frames need for their files and lines.
var Capabilities = []jvmti.Capability{jvmti.CanGetSourceFileName, jvmti.CanGetLineNumbers}

// Prepare must have succeeded before the first sample.
var Prepare = sync.OnceValue(func() error {
	spend, err := hook.NewCallback(onSample)
	C.set_spend(C.uintptr_t(spend))
	return err
})

// Sampler is a probe's heaptap_sampler.
type Sampler struct{ c *C.heaptap_sampler }

// SamplerAt wraps a heaptap_sampler.
func SamplerAt(address unsafe.Pointer) Sampler { return Sampler{(*C.heaptap_sampler)(address)} }

// OpenQueue starts to receive the samples.
func (s Sampler) OpenQueue(receive func(*queue.Record)) *queue.Queue {
	return queue.Open(unsafe.Pointer(&s.c.queue), receive)
}

// Relax lets an interval that a burst has raised fall, without waiting for the next sample.
func (s Sampler) Relax() { s.rate().spend(mem.Monotonic.Now(), 0) }

func (s Sampler) rate() *rate { return mem.At[rate](mem.Of(&s.c.rate)) }

// NewTable resets the sampler, whose interval then stays between least and most, and returns a
// table for its samples.
func (s Sampler) NewTable(kind snapshot.SiteKind, least, most uint64) *sites.Table {
	s.rate().reset(least, most, mem.Monotonic.Now())
	s.forgetMethods()
	return sites.NewTable(kind, s.forgetMethods)
}

func (s Sampler) forgetMethods() {
	for i := range s.c.known {
		mem.Of(&s.c.known[i]).Publish(0)
	}
}
