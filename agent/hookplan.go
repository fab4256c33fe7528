package agent

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/agent/internal/census"
	"github.com/heaptap/heaptap/hook"
	"github.com/heaptap/heaptap/internal/mem"
	"github.com/heaptap/heaptap/snapshot"
	"github.com/heaptap/heaptap/symbols"
	"github.com/heaptap/heaptap/vmvars"
)

// Extension adds a visitor of your own to the agent.
type Extension struct {
	hook.Visitor
	// After, if not nil, runs on a goroutine once a snapshot has been written, so it can do what the
	// visitor cannot. The next pass may have begun. It must not keep the snapshot.
	After func(*snapshot.Snapshot)
}

var extensions []Extension

// hooks is the process's engine, once a session has made it. It is guarded by life.
var hooks *hook.Engine

// libjvm is the JVM's description of itself, with all its symbols.
type libjvm struct {
	symbols *symbols.Table
	vm      *vmvars.VM
}

func readLibJVM(debugFile string) (libjvm, error) {
	library, err := symbols.FindLibJVM(os.Getpid())
	if err != nil {
		return libjvm{}, err
	}
	library.DebugFile = debugFile
	table, err := symbols.Open(library, mem.Self{})
	if err != nil {
		return libjvm{}, err
	}
	vm, err := hotSpot()
	if err != nil {
		return libjvm{}, errors.Join(err, table.Close())
	}
	return libjvm{table, vm.With(table)}, nil
}

// prepareHook begins the hook engine's slow preparation, in the background. With -agentpath it is
// called before the JVM has a heap.
func prepareHook(s *session) engineStarter {
	if hooks != nil {
		return func(*jvmti.Thread) (engine, error) { return startHooked(s, hooks) }
	}
	read := sync.OnceValues(func() (libjvm, error) { return readLibJVM(s.path(s.options().DebugFile)) })
	spawn(func() { _, _ = read() })
	return func(t *jvmti.Thread) (engine, error) {
		lib, err := read()
		if err != nil {
			return nil, err
		}
		defer func() { _ = lib.symbols.Close() }()
		findMetaspace(lib.vm)
		if hooks, err = newHooks(t, lib.vm); err != nil {
			return nil, err
		}
		return startHooked(s, hooks)
	}
}

func newHooks(t *jvmti.Thread, vm *vmvars.VM) (*hook.Engine, error) {
	plan, err := hook.NewPlan(vm)
	if err != nil {
		return nil, err
	}
	var w witnesses
	defer w.release(t)
	if err := t.InFrame(func() error { return w.make(t) }); err != nil {
		return nil, fmt.Errorf("making objects to check the layout against: %w", err)
	}
	visitors := []hook.Visitor{census.Visitor()}
	for _, extension := range extensions {
		visitors = append(visitors, extension.Visitor)
	}
	return hook.New(plan, w, visitors...)
}

// witnesses is one small object of each kind that has its own rule for its size.
type witnesses []hook.Witness

func (all *witnesses) make(t *jvmti.Thread) error {
	text, err := t.NewString("int")
	if err != nil {
		return err
	}
	class, err := t.GetObjectClass(text)
	if err != nil {
		return err
	}
	// For any other class, JDK 8's JVMTI gives the size of the Klass and not that of the mirror.
	mirror, mirrorErr := t.CallStatic("java/lang/Class", "getPrimitiveClass", "(Ljava/lang/String;)Ljava/lang/Class;", text)
	bytes, bytesErr := t.NewByteArray(37)
	longs, longsErr := t.NewLongArray(5)
	texts, textsErr := t.NewObjectArray(9, class, text)
	if err := errors.Join(mirrorErr, bytesErr, longsErr, textsErr); err != nil {
		return err
	}
	for object, w := range map[jvmti.Object]hook.Witness{
		text:   {Class: "java/lang/String", Field: "value"},
		mirror: {Class: "java/lang/Class"},
		bytes:  {Class: "[B"},
		longs:  {Class: "[J"},
		texts:  {Class: "[Ljava/lang/String;", Element: "java/lang/String"},
	} {
		if w.Size, err = t.GetObjectSize(object); err != nil {
			return err
		}
		if w.Handle, err = t.NewGlobalRef(object); err != nil {
			return err
		}
		w.Refresh = func() { refresh(t, w) }
		*all = append(*all, w)
	}
	return nil
}

// refresh has the JVM load a witness's references. That waits out a pause, and has ZGC bring them
// up to date. A failure shows as a witness that still cannot be read.
func refresh(t *jvmti.Thread, w hook.Witness) {
	_, _ = t.GetObjectSize(w.Handle)
	if w.Element != "" {
		_ = t.InFrame(func() error {
			_, err := t.GetObjectArrayElement(w.Handle, 0)
			return err
		})
	}
}

func (all *witnesses) release(t *jvmti.Thread) {
	for _, w := range *all {
		// It fails only if the JVM has gone.
		_ = t.DeleteGlobalRef(w.Handle)
	}
}
