package leaks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/analysis/ownership"
	"github.com/heaptap/heaptap/snapshot"
)

// state chooses the worst state that is true, and words it.
func (v *verdict) state() (State, string) {
	span := fmt.Sprintf("%s snapshots over %s", count(float64(v.Snapshots)), Roughly(v.To.Sub(v.From)))
	if v.Allocated > 0 {
		span += fmt.Sprintf(" and %s of allocation", size(float64(v.Allocated)))
	}
	switch full := v.fullest(); {
	case v.ranOut != nil:
		line := fmt.Sprintf("the JVM ran out of %s (%s)", v.ranOut.Resource, v.ranOut.Message)
		if v.ranOn {
			return OutOfMemory, line + " at " + v.ranOut.Time.Local().Format(time.DateTime) + ", with room to spare, and ran on"
		}
		if v.ranOut.Resource == snapshot.HeapResource && v.Snapshots > 0 && v.newest().Heap.Fullness() < 0.5 && !v.isProven {
			line += fmt.Sprintf(", though its last snapshot was only %.0f%% full", 100*v.newest().Heap.Fullness())
		}
		return OutOfMemory, line + v.culprit(v.ranOut.Resource)
	case full != nil:
		format := size
		if !full.Resource.InBytes() {
			format = count
		}
		line := fmt.Sprintf("nearly full: %s at %.0f%%, %s of %s", full.Resource, 100*full.Share(), format(float64(full.Used)), format(float64(full.Limit)))
		return NearlyFull, line + v.culprit(full.Resource)
	case len(v.Suspects) > 0:
		return Growing, v.Suspects[0].summary()
	case !v.hasTrend:
		return TooLittleData, fmt.Sprintf("too few snapshots to tell: there are %d, and it takes %d", v.Snapshots, snapshot.TrendSnapshots)
	case (len(v.Stayed) > 0 || v.heapRose) && v.lowest().Bytes < v.newest().Bytes:
		first, last := v.lowest(), v.newest()
		return GrewAndStayed, fmt.Sprintf("grew and stayed: the live heap went from %s to %s in %s, but there is no suspect", size(float64(first.Bytes)), size(float64(last.Bytes)), span)
	}
	return Healthy, "no leak found in " + span
}

func (v *verdict) lowest() *snapshot.Entry {
	return slices.MinFunc(v.compared, func(e, f *snapshot.Entry) int { return cmp.Compare(e.Bytes, f.Bytes) })
}

// culprit names the first suspect that uses a resource.
func (v *verdict) culprit(resource snapshot.Resource) string {
	kind := cmp.Or(resourceRules[resource].kind, Heap)
	for _, s := range v.Suspects {
		switch {
		case s.Kind != kind && (s.Kind != ClassLoader || kind != Metaspace && kind != Heap):
		case s.Holder == "" && s.Kind == Heap:
			return fmt.Sprintf("; %s%s is %s, whose holder was not measured", s.Mark(), size(float64(s.Bytes)), s.Class)
		case s.Kind == Heap:
			return fmt.Sprintf("; %s%s of %s is held by %s", s.Mark(), size(float64(s.Bytes)), s.Class, s.holderPhrase())
		case s.Snapshots > 0 || s.Kind == ClassLoader:
			return "; " + s.summary()
		case s.Holder != "":
			return ", held by " + s.holderPhrase()
		}
	}
	return ""
}

// holderPhrase words a holder that is no field by its path, which says more than its name.
func (s Suspect) holderPhrase() string {
	hops := s.Path.Hops()
	switch {
	case len(hops) < 2:
	case strings.HasPrefix(hops[1], "local in "+s.Holder+" ") || hops[1] == "local in "+s.Holder:
		_, caller, _ := strings.Cut(hops[1], ownership.CalledFrom)
		return strings.TrimSuffix("a local of "+s.Holder+ownership.CalledFrom+caller, ownership.CalledFrom)
	case strings.HasPrefix(s.Holder, ownership.ThreadsOf):
		return hops[len(hops)-1] + " under " + hops[0]
	}
	return s.Holder
}

func (s Suspect) summary() string {
	line := s.Title()
	if s.Kind == Heap {
		line += " keeps growing"
	}
	if s.Holder != "" {
		line += ", held by " + s.holderPhrase()
	}
	if outlook := s.Outlook(); outlook != "" {
		line += "; " + outlook
	}
	return line
}

// next is the one step that would add most to the verdict, and that is possible.
func (v *verdict) next(p *proof) string {
	pid, hasExited := v.run.Header.PID, v.run.Exit != nil && !v.run.Exit.Detached
	ask := func(command, gives, option string) string {
		switch {
		case v.run.Running:
			return fmt.Sprintf("`%s` %s.", command, gives)
		case pid == 0:
			return fmt.Sprintf("The agent's option %s %s.", option, gives)
		case hasExited:
			return fmt.Sprintf("JVM %d has exited. The agent's option %s %s.", pid, option, gives)
		}
		return fmt.Sprintf("If JVM %d still runs, `%s` %s; in a new run, the agent's option %s does.", pid, command, gives, option)
	}
	holders := fmt.Sprintf("heaptap holders %d", pid)
	listed := slices.Concat(v.Suspects, v.Stayed)
	isUnproven := len(listed) == 0 && v.State != Healthy ||
		slices.ContainsFunc(listed, func(s Suspect) bool { return !s.Proven && (s.Kind == Heap || s.Kind == ClassLoader) })
	switch {
	case p.failure != nil:
		return "A graph could not be used: " + p.failure.Error()
	case v.State == TooLittleData:
		return v.whyTooLittle(hasExited, p)
	case len(v.Suspects) > 0 && v.Suspects[0].Kind == OffHeap && v.Suspects[0].AllocatedAt == nil:
		return ask(fmt.Sprintf("heaptap set %d offheap=on", pid), "records the code that allocates direct buffers and Unsafe memory", "offheap=on")
	case isUnproven && p.held != nil && (p.held.Compared || !v.run.Running):
		return fmt.Sprintf("`heaptap holders %s` lists all the holders in its newest graph.", v.options.File)
	case isUnproven && v.run.Header.Collector == "ZGC":
		return ask(holders, "gives the holders with their whole paths", "graph=growth,force=on")
	case isUnproven:
		return ask(holders, "gives the holders with their whole paths", "graph=growth")
	case v.State == OutOfMemory && v.isProven:
		return fmt.Sprintf("`heaptap holders %s` lists all that held the heap.", v.options.File)
	case len(v.Suspects) > 0 && v.Suspects[0].Kind == Descriptor && !hasExited:
		return fmt.Sprintf("`ls -l /proc/%d/fd` lists what is open.", pid)
	}
	return ""
}

// whyTooLittle says how to get more snapshots on this collector, and what answers without them.
func (v *verdict) whyTooLittle(hasExited bool, p *proof) string {
	pid, timer := v.run.Header.PID, "interval=10s"
	why := "A snapshot is taken at each full collection or marking cycle"
	if c := v.run.Header.Collector; c == "Serial" || c == "Parallel" {
		why, timer = fmt.Sprintf("On %s a snapshot takes a full collection, so a timer needs force=on", c), timer+",force=on"
	}
	switch {
	case pid == 0 || v.run.Header.Agent == "" && p.held != nil:
		return fmt.Sprintf("One moment shows no growth. `heaptap holders %s` says who holds the heap, if that is a graph or a dump.", v.options.File)
	case p.held != nil:
		return fmt.Sprintf("%s: set %s. `heaptap holders %s` answers now.", why, timer, v.options.File)
	case hasExited:
		return fmt.Sprintf("%s. JVM %d has exited: run it with %s, or ask `heaptap holders PID` while it runs.", why, pid, timer)
	}
	return fmt.Sprintf("%s: `heaptap set %d %s` takes more. `heaptap holders %d` answers now.", why, pid, timer, pid)
}
