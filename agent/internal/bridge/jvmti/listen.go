package jvmti

import (
	"unsafe"
)

// ListenInNewEnv sends events to C callbacks, in a new environment. Disposing of that ends the
// events and gives the capabilities back.
func (t *Thread) ListenInNewEnv(callbacks []Callback, capabilities ...Capability) (*Env, error) {
	env, err := t.NewEnv()
	if err != nil {
		return nil, err
	}
	t = t.In(env)
	err = t.AddCapabilities(capabilities...)
	for _, c := range callbacks {
		if err == nil {
			err = t.Listen(c.Event, uintptr(c.Function))
		}
	}
	if err != nil {
		_ = t.DisposeEnvironment()
		return nil, err
	}
	return env, nil
}

// Callback is a C function for an event.
type Callback struct {
	Event    Event
	Function unsafe.Pointer
}
