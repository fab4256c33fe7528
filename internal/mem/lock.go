package mem

import "sync/atomic"

// Lock is a spin lock for GC threads. A goroutine may hold one only inside a nosplit function.
type Lock struct {
	held atomic.Uint32
}

// Acquire waits for the lock.
//
//go:nosplit
func (l *Lock) Acquire() {
	const spins = 200
	for try := 0; l.held.Load() != 0 || !l.held.CompareAndSwap(0, 1); try++ {
		if try > spins {
			Yield()
		}
	}
}

// Release frees the lock.
//
//go:nosplit
func (l *Lock) Release() { l.held.Store(0) }
