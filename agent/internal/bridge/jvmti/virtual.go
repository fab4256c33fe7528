package jvmti

import "sync/atomic"

// mountEventsOff lasts until the agent's next GetEnv, which has HotSpot tell of virtual threads' mounts again.
var mountEventsOff atomic.Bool

// NoteMountEventsOff records that JVMTI no longer follows virtual threads.
func NoteMountEventsOff() { mountEventsOff.Store(true) }

// FollowVirtualThreads must come before a callback samples its thread in the shared environment. Until
// then JVMTI may take a virtual thread for its carrier.
func (t *Thread) FollowVirtualThreads() error {
	if !mountEventsOff.Load() {
		return nil
	}
	// The environment is kept: to dispose of it, HotSpot would go through threads' states as they mount.
	_, err := t.NewEnv()
	return err
}
