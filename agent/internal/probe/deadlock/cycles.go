package deadlock

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// wait is one thread's wait for a lock.
type wait struct {
	thread, lock string
	owner        int64 // the id of the lock's thread
	serial       int64 // how often the thread has blocked or parked, which tells one wait from the next
}

// stuckReadings is how often a wait must be read unchanged. Threads are read one after another,
// so one reading may show a cycle that never was. But if all its waits also span the readings
// before and after, each owner was stuck when it was seen to hold its lock.
const stuckReadings = 3

// maxListed bounds the length of an alert.
const maxListed = 20

type followedWait struct {
	wait
	readings int
	reported bool
}

// waitGraph follows waits from reading to reading, by the id of their thread.
type waitGraph map[int64]*followedWait

// update takes a reading, and describes each deadlock that it has not described before.
func (g waitGraph) update(waits map[int64]wait) (deadlocks []string) {
	maps.DeleteFunc(g, func(id int64, known *followedWait) bool {
		now, waiting := waits[id]
		return !waiting || now.lock != known.lock || now.owner != known.owner
	})
	for id, w := range waits {
		if g[id] == nil {
			g[id] = &followedWait{}
		}
		// An interrupt makes a thread park anew, in what is still the same deadlock.
		if g[id].serial != w.serial {
			g[id].readings = 0
		}
		g[id].wait = w
		g[id].readings++
	}
	visited := map[int64]bool{}
	for _, id := range slices.Sorted(maps.Keys(g)) {
		var path []int64
		for ; g[id] != nil && g[id].readings >= stuckReadings && !visited[id]; id = g[id].owner {
			visited[id] = true
			path = append(path, id)
		}
		start := slices.Index(path, id)
		if start >= 0 && slices.ContainsFunc(path[start:], func(member int64) bool { return !g[member].reported }) {
			deadlocks = append(deadlocks, g.report(path[start:]))
		}
	}
	return deadlocks
}

func (g waitGraph) report(cycle []int64) string {
	var steps []string
	for _, id := range cycle {
		w := g[id]
		w.reported = true
		steps = append(steps, fmt.Sprintf("%.200q waits for %s, held by %.200q", w.thread, w.lock, g[w.owner].thread))
	}
	if len(steps) > maxListed {
		steps = append(steps[:maxListed], fmt.Sprintf("and %d more threads", len(cycle)-maxListed))
	}
	return "deadlock: " + strings.Join(steps, "; ")
}
