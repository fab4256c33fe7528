package leaks

import (
	"slices"
	"strings"

	"github.com/heaptap/heaptap/snapshot"
)

// fewestWithReferences is one short of a verdict's snapshots. The agent reads references in six snapshots
// in a row, and one of those may be left out for having been in mid-work.
const fewestWithReferences = snapshot.TrendSnapshots - 1

// afterStartUp leaves out the first snapshots, for as long as each finds a tenth fewer kinds of object than the next
// and enough remain. While classes are loaded everything rises, and any later step would seem to continue that.
func afterStartUp(entries []*snapshot.Entry) []*snapshot.Entry {
	spare := len(withReferences(entries)) - fewestWithReferences // if negative, there are too few to lose any use of them
	for len(entries) > snapshot.TrendSnapshots && spare != 0 && 10*entries[0].ClassCount < 9*entries[1].ClassCount {
		spare, entries = spare-oneIf(entries[0].Refs != snapshot.RefsOff), entries[1:]
	}
	return entries
}

// atRest returns the snapshots that the application asked for, if they are enough and cover the run, and otherwise all.
// It asks between pieces of work, so the others, which have half-done work in them too, do not compare with those.
func atRest(entries []*snapshot.Entry) []*snapshot.Entry {
	asked := slices.DeleteFunc(slices.Clone(entries), func(e *snapshot.Entry) bool { return !strings.HasPrefix(e.Cause, "System.gc") })
	if len(asked) < snapshot.TrendSnapshots || len(withReferences(asked)) < min(len(withReferences(entries)), fewestWithReferences) {
		return entries
	}
	first, last := slices.Index(entries, asked[0]), slices.Index(entries, asked[len(asked)-1])
	if last-first < len(entries)/2 || len(entries)-1-last > (last-first)/(len(asked)-1) {
		return entries
	}
	return asked
}

// A selection chooses the snapshots that can be compared, and the parts of them.
type selection func(entries []*snapshot.Entry, fewest int) ([]*snapshot.Entry, snapshot.Parts)

// alike leaves out what would look like growth: references that only some of the snapshots have.
func alike(entries []*snapshot.Entry, fewest int) ([]*snapshot.Entry, snapshot.Parts) {
	withRefs := withReferences(entries)
	if len(withRefs) >= min(fewest, fewestWithReferences) && withRefs[len(withRefs)-1].Index >= entries[max(len(entries)-snapshot.ReferencePeriod, 0)].Index {
		return withRefs, snapshot.AllParts
	}
	return entries, snapshot.AllParts &^ (snapshot.References | snapshot.Holdings)
}

func classesOnly(entries []*snapshot.Entry, _ int) ([]*snapshot.Entry, snapshot.Parts) {
	return entries, snapshot.Classes
}

func withReferences(entries []*snapshot.Entry) []*snapshot.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *snapshot.Entry) bool { return e.Refs == snapshot.RefsOff })
}
