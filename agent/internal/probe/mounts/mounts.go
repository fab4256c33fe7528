// Package mounts spares virtual threads the cost of the agent's presence.
//
// Every GetEnv has HotSpot tell JVMTI of each mount and unmount from then on. The agent needs that
// only for options that sample threads, so it turns it off again at VMInit. Any later GetEnv, such
// an option's or another agent's, turns it on at a safepoint, as in a JVM that never had an agent.
// HotSpot cannot turn it off once virtual threads run, so an agent that is attached leaves it on.
package mounts

import (
	"slices"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/vmvars"
)

// events is nil until Find has found HotSpot's switch.
var events *hook.MountEvents

// Find looks for the switch. vm must have all of libjvm's symbols.
func Find(vm *vmvars.VM) { events, _ = hook.PlanMountEvents(vm) }

// Probe must come after the thread counter, and before every probe that samples threads.
type Probe struct {
	counterEnv func() *jvmti.Env
	awaitsInit bool
}

// New returns a probe that knows of two environments which do without the events: the shared one, and
// the thread counter's.
func New(counterEnv func() *jvmti.Env) *Probe { return &Probe{counterEnv: counterEnv} }

// Load notes that the next Configure comes at VMInit.
func (p *Probe) Load(*jvmti.Thread, options.Options) { p.awaitsInit = true }

// Configure turns the events off at VMInit, unless anything could miss them.
func (p *Probe) Configure(t *jvmti.Thread, _ options.Options) error {
	atInit := p.awaitsInit
	p.awaitsInit = false
	if !atInit || events == nil || !p.eventsAreUnused(t) {
		return nil
	}
	*mem.At[bool](events.Flag) = false
	jvmti.NoteMountEventsOff()
	// An agent that was attached just now has found them on, and left them so.
	if !p.eventsAreUnused(t) {
		return t.FollowVirtualThreads()
	}
	return nil
}

func (p *Probe) eventsAreUnused(t *jvmti.Thread) bool {
	// A thread that the user's own system class loader has started may be running already.
	mayHaveRun, err := hotspot.IsInitialized(t, "java/lang/VirtualThread")
	counter := p.counterEnv()
	return err == nil && !mayHaveRun && counter != nil && areOnlyEnvs(mem.Address(t.Env().Pointer()), mem.Address(counter.Pointer()))
}

// areOnlyEnvs reports whether HotSpot's list holds just these two environments. VMStructs lacks
// the link, so it is the field of the first that points to the second.
func areOnlyEnvs(first, second mem.Address) bool {
	const linkWithin = 8 // words
	if events.FirstEnv.Acquire() != first {
		return false
	}
	fields, err := mem.Reader{ReaderAt: mem.Self{}}.Words(first, linkWithin)
	link := slices.Index(fields, second)
	return err == nil && link >= 0 && (second+mem.Address(link)*mem.WordSize).Acquire() == 0
}

// Contribute adds nothing.
func (*Probe) Contribute(*snapshot.Snapshot) {}

// Stop has nothing to undo, since off is how a JVM without the agent has it.
func (*Probe) Stop(*jvmti.Thread) {}
