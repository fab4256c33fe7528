// Package process measures the JVM outside its heap.
package process

import (
	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

// Probe reads counters from memory, so a snapshot needs no JVM thread. It is always on.
type Probe struct{ counters Counters }

// Configure has nothing to set.
func (*Probe) Configure(*jvmti.Thread, options.Options) error { return nil }

// Stop has nothing to undo.
func (*Probe) Stop(*jvmti.Thread) {}

// Contribute adds the process's figures.
func (p *Probe) Contribute(s *snapshot.Snapshot) {
	vm, _ := hotspot.VM()
	p.counters.Fill(&s.Process, vm)
	if used := metaspaceWords.Load(); used != nil {
		s.Process.Metaspace = (*used)() * mem.WordSize
	}
}
