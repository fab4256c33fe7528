// Package offheap is option offheap: it counts and samples the memory that Unsafe allocates.
package offheap

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include "offheap.h"

static void *library_of(const char *symbol) {
	Dl_info info;
	return dladdr(dlsym(RTLD_DEFAULT, symbol), &info) ? info.dli_fbase : NULL;
}

static bool malloc_tells_sizes(void) { return library_of("malloc") == library_of("malloc_usable_size"); }
*/
import "C"

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/heaptap/heaptap/agent/internal/bridge"
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/probe/queue"
	"github.com/heaptap/heaptap/agent/internal/probe/sites"
	"github.com/heaptap/heaptap/agent/internal/probe/stacks"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/internal/runtimefree"
	"github.com/heaptap/heaptap/snapshot"
)

const leastOffHeapInterval, mostOffHeapInterval = 16 << 10, 64 << 20

const (
	trailerSize = C.HEAPTAP_TRAILER_SIZE
	sampledBit  = C.HEAPTAP_SAMPLED_BIT

	notSampled      = C.HEAPTAP_NOT_SAMPLED
	sampledByChance = C.HEAPTAP_SAMPLED_BY_CHANCE
	sampledAlways   = C.HEAPTAP_SAMPLED_ALWAYS
)

var state = &C.heaptap_unsafe

var setCallbacks = sync.OnceValue(func() error {
	entry := func(function any) C.uintptr_t { return C.uintptr_t(reflect.ValueOf(function).Pointer()) }
	state.take_counter, state.track, state.untrack = entry(takeCounter), entry(track), entry(untrack)
	return runtimefree.CheckFunctions(takeCounter, track, untrack)
})

// unsafeClass is where a JDK has the native methods.
type unsafeClass struct {
	since  int
	name   string
	suffix string
	throws bool
}

var unsafeClasses = []unsafeClass{
	{since: 9, name: "jdk/internal/misc/Unsafe", suffix: "0"},
	{name: "sun/misc/Unsafe", throws: true},
}

var sampler = stacks.SamplerAt(unsafe.Pointer(&C.heaptap_offheap))

// Probe is option offheap. The zero value is off.
type Probe struct{ current atomic.Pointer[counting] }

// counting lasts while Unsafe's methods are replaced.
type counting struct {
	class   unsafeClass
	queue   *queue.Queue
	table   *sites.Table
	earlier int64 // what the counters held at the start
}

// Configure turns counting on or off.
func (p *Probe) Configure(t *jvmti.Thread, settings options.Options) error {
	if !settings.OffHeap {
		p.Stop(t)
	} else if p.current.Load() == nil {
		if err := p.start(t); err != nil {
			return fmt.Errorf("option offheap is off: %w", err)
		}
	}
	return nil
}

// checkPlainMalloc fails unless the JVM's blocks are just what malloc returned.
func checkPlainMalloc(t *jvmti.Thread) error {
	vm, err := hotspot.VM()
	if err != nil {
		return err
	}
	q := vm.Query()
	tracking := q.CString(q.Word(q.Flag("NativeMemoryTracking")))
	version, err := t.GetSystemProperty("java.vm.version")
	switch {
	case q.Err() != nil || err != nil:
		return errors.Join(q.Err(), err)
	case tracking != "off":
		return errors.New("it cannot share blocks with Native Memory Tracking; remove -XX:NativeMemoryTracking")
	case q.Enabled("ZapResourceArea") || strings.Contains(version, "debug"):
		return errors.New("a debug build of the JVM puts guards around its blocks; use a release build")
	case !bool(C.malloc_tells_sizes()):
		return errors.New("the preloaded malloc has no malloc_usable_size; use glibc's, jemalloc or tcmalloc")
	}
	return nil
}

func (p *Probe) start(t *jvmti.Thread) error {
	// The replacements use the shared environment: they may still run after their own was gone.
	if err := errors.Join(checkPlainMalloc(t), setCallbacks(), stacks.Prepare(), t.AddCapabilities(stacks.Capabilities...)); err != nil {
		return err
	}
	if err := t.FollowVirtualThreads(); err != nil {
		return err
	}
	c := &counting{earlier: liveBytes()}
	for _, c.class = range unsafeClasses {
		if t.OffersVersion(c.class.since) {
			break
		}
	}
	state.jvmti, state.throws = t.Env().Pointer(), C.bool(c.class.throws)
	key.Store(rand.Uint64())
	c.table = sampler.NewTable(snapshot.OffHeapSite, leastOffHeapInterval, mostOffHeapInterval)
	c.queue = sampler.OpenQueue(c.table.Receive)

	// In this order, no block is counted before its end can be seen.
	err := withBinder(t, func(b *jvmti.Binder) error {
		return b.Replace(t, c.class.name,
			jvmti.Native{Name: "freeMemory" + c.class.suffix, Signature: "(J)V", Function: uintptr(C.heaptap_free_memory)},
			jvmti.Native{Name: "reallocateMemory" + c.class.suffix, Signature: "(JJ)J", Function: uintptr(C.heaptap_reallocate_memory)},
			jvmti.Native{Name: "allocateMemory" + c.class.suffix, Signature: "(J)J", Function: uintptr(C.heaptap_allocate_memory)})
	})
	if err != nil {
		c.end(t)
		return err
	}
	p.current.Store(c)
	return nil
}

// binder is defined once in a JVM's life. Probes are configured one at a time.
var binder *jvmti.Binder

func withBinder(t *jvmti.Thread, use func(*jvmti.Binder) error) error {
	return t.InFrame(func() (err error) {
		if binder == nil {
			if binder, err = jvmti.NewBinder(t, uintptr(C.heaptap_call_from_boot)); err != nil {
				return err
			}
		}
		return use(binder)
	})
}

// Contribute adds the bytes in use, and the sites.
func (p *Probe) Contribute(s *snapshot.Snapshot) {
	c := p.current.Load()
	if c == nil {
		return
	}
	sampler.Relax()
	s.Process.OffHeap = uint64(max(liveBytes()-c.earlier, 0))
	c.queue.With(func() { s.Sites = c.table.AppendSites(s.Sites) })
}

// Stop gives Unsafe its own methods back.
func (p *Probe) Stop(t *jvmti.Thread) {
	if c := p.current.Swap(nil); c != nil {
		c.end(t)
	}
}

func (c *counting) end(t *jvmti.Thread) {
	if !bridge.Exiting() {
		// Should this fail, the replacements go on working, and queue nothing.
		_ = withBinder(t, func(b *jvmti.Binder) error { return b.Restore(t, c.class.name) })
	}
	c.queue.Close()
}
