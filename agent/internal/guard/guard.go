// Package guard starts the agent's goroutines, so that a bug in one does not end the JVM.
package guard

import (
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
)

var panics = make(chan string)

// Go is the agent's go statement. A panic, or a read of a bad address, ends only that goroutine,
// and is reported through Panics.
func Go(run func()) {
	go func() {
		debug.SetPanicOnFault(true)
		defer func() {
			if cause := recover(); cause != nil {
				panics <- fmt.Sprintf("%v, in %s", cause, panicSite())
			}
		}()
		run()
	}()
}

// Every starts a goroutine that calls run once in each interval, until stop is closed.
func Every(interval time.Duration, stop <-chan struct{}, run func()) {
	Go(func() {
		for {
			select {
			case <-time.After(interval):
				run()
			case <-stop:
				return
			}
		}
	})
}

// Panics describes each panic that Go has recovered.
func Panics() <-chan string { return panics }

// panicSite names the function that panicked, when a deferred function calls it.
func panicSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s (%s:%d)", path.Base(frame.Function), path.Base(frame.File), frame.Line)
		}
	}
}
