package hook

import (
	"fmt"

	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/vmvars"
)

const mountEventsFlag = "JvmtiVTMSTransitionDisabler::_VTMS_notify_jvmti_events"

// MountEvents is HotSpot's switch for telling JVMTI of each mount and unmount of a virtual thread.
// Every GetEnv turns it on, whatever the agent then listens to, and each yield pays for it.
type MountEvents struct {
	Flag     mem.Address // a bool
	FirstEnv mem.Address // the head of the list of JVMTI environments
}

// PlanMountEvents finds the switch, and returns nil if the JVM has none. It only reads.
func PlanMountEvents(vm *vmvars.VM) (*MountEvents, error) {
	p, err := newPlanner(vm)
	if err != nil || !p.HasSymbol(mountEventsFlag) {
		return nil, err
	}
	flag := p.Extent(mountEventsFlag)
	m := &MountEvents{Flag: mem.Address(flag.Address), FirstEnv: p.Symbol("JvmtiEnvBase::_head_environment")}
	if !p.Check(flag.Size == 1 && p.Uint(m.Flag, 1) <= 1, "%s is not a bool", mountEventsFlag) {
		return nil, p.Err()
	}
	return m, nil
}

// String describes the change.
func (*MountEvents) String() string {
	return fmt.Sprintf("  virtual threads: %s, to keep it off as without an agent, until an option or another agent needs it\n", mountEventsFlag)
}
