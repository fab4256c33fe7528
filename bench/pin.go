package main

import (
	"fmt"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// pinGCThreads gives each of the collector's workers a core. A kernel may otherwise run them all on
// one, whenever the machine was idle a moment ago, and that lengthens a pause by more than any tool does.
func (s *subject) pinGCThreads() error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	threads, err := procfs.AllThreads(s.PID)
	if err != nil {
		return err
	}
	for _, thread := range threads {
		name, _ := thread.Comm() // one that has ended is no worker
		var number int
		if _, err := fmt.Sscanf(name, "GC Thread#%d", &number); err != nil {
			continue
		}
		var one unix.CPUSet
		one.Set(cores[number%len(cores)])
		if err := unix.SchedSetaffinity(thread.PID, &one); err != nil {
			return err
		}
	}
	return nil
}
