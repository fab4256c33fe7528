package hooked

import (
	"fmt"
	"sync"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/census"
	"github.com/heaptap/heaptap/agent/internal/guard"
	"github.com/heaptap/heaptap/agent/internal/hotspot"
	"github.com/heaptap/heaptap/agent/internal/probe/mounts"
	"github.com/heaptap/heaptap/agent/internal/probe/process"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/vmvars"
)

// hooks is the process's one hook.Engine, once a session has made it. Sessions start one at a time.
var hooks *hook.Engine

// Prepared is an engine that has not started.
type Prepared struct {
	openLibJVM func() (hotspot.LibJVM, error)
}

// Prepare begins to index libjvm's symbols, in the background. With -agentpath it is called before
// the JVM has a heap.
func Prepare(debugFile string) *Prepared {
	p := &Prepared{sync.OnceValues(func() (hotspot.LibJVM, error) { return hotspot.OpenLibJVM(debugFile) })}
	if hooks == nil {
		guard.Go(func() { _, _ = p.openLibJVM() })
	}
	return p
}

// Start hooks the collector of a JVM that is running, or leaves that JVM untouched. The visitors
// run beside the census; they are those of the first call that succeeds.
func (p *Prepared) Start(t *jvmti.Thread, config Config) (*Engine, error) {
	if hooks == nil {
		lib, err := p.openLibJVM()
		if err != nil {
			return nil, err
		}
		defer lib.Close()
		process.FindMetaspace(lib.VM)
		mounts.Find(lib.VM)
		size = readSize(lib.VM)
		if hooks, err = newHooks(t, lib.VM, config.Visitors); err != nil {
			return nil, err
		}
	}
	return start(hooks, config)
}

func newHooks(t *jvmti.Thread, vm *vmvars.VM, visitors []hook.Visitor) (*hook.Engine, error) {
	plan, err := hook.NewPlan(vm)
	if err != nil {
		return nil, err
	}
	var w witnesses
	defer w.release(t)
	if err := t.InFrame(func() error { return w.make(t) }); err != nil {
		return nil, fmt.Errorf("making objects to check the layout against: %w", err)
	}
	return hook.New(plan, w, append([]hook.Visitor{census.Visitor()}, visitors...)...)
}
