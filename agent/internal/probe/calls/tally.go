package calls

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heaptap/heaptap/agent/internal/log"
	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/options"
	"github.com/heaptap/heaptap/snapshot"
)

const notLoaded = "no class of that name was loaded"

// overload is one method, in whichever loaders define its class. Without a descriptor it is all of a name.
type overload struct {
	options.Method
	descriptor string
}

func (o overload) row(since time.Time) snapshot.CallCount {
	return snapshot.CallCount{Class: o.Class, Name: o.Name, Signature: javaname.Signature(o.descriptor), Since: since}
}

// findings is what is known of one name since it was given.
type findings struct {
	since    time.Time
	earlier  map[overload]uint64 // what each counter held before
	counted  map[overload]bool
	problems map[overload]string
}

// table joins the names with their counters. A slot is never reused, since edited code may outlast its name.
type table struct {
	mu    sync.Mutex
	slots map[overload]int
	names map[options.Method]*findings
}

var tally = table{slots: map[overload]int{}}

// setNames keeps the counts of the names that stay.
func (t *table) setNames(names []options.Method) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.names
	t.names = map[options.Method]*findings{}
	for _, name := range names {
		t.names[name] = cmp.Or(before[name], &findings{
			since: time.Now(), earlier: map[overload]uint64{}, counted: map[overload]bool{}, problems: map[overload]string{},
		})
	}
	for o, slot := range t.slots {
		if f := t.names[o.Method]; f != nil && before[o.Method] == nil {
			f.earlier[o] = total(slot)
		}
	}
}

// namedIn takes a class as HotSpot spells it.
func (t *table) namedIn(internalName string) []options.Method {
	class := javaname.Source(internalName)
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(t.names)), func(m options.Method) bool { return m.Class != class })
}

func (t *table) slot(o overload) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.slots[o]; !known {
		if len(t.slots) == maxSlots {
			return 0, fmt.Errorf("%d methods have been counted in this JVM, which is the limit", maxSlots)
		}
		t.slots[o] = len(t.slots)
	}
	return t.slots[o], nil
}

// confirm notes that the JVM has been given the edited methods.
func (t *table) confirm(edited []overload) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range edited {
		if f := t.names[o.Method]; f != nil {
			f.counted[o] = true
		}
	}
}

// refuse notes why a method is not counted, and logs that once.
func (t *table) refuse(o overload, why error) {
	t.mu.Lock()
	f := t.names[o.Method]
	isNew := f != nil && f.problems[o] == ""
	if isNew {
		f.problems[o] = why.Error()
	}
	t.mu.Unlock()
	if isNew {
		logUncounted(o.row(time.Time{}), why.Error())
	}
}

func (t *table) refuseClass(internalName string, why error) {
	for _, m := range t.namedIn(internalName) {
		t.refuse(overload{Method: m}, why)
	}
}

func logUncounted(row snapshot.CallCount, problem string) {
	log.Printf("option calls: %s%s is not counted: %s", row.Method(), row.Signature, problem)
}

func (t *table) rows() (rows []snapshot.CallCount) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, f := range t.names {
		for o := range f.counted {
			row := o.row(f.since)
			row.Calls = total(t.slots[o]) - f.earlier[o]
			rows = append(rows, row)
		}
		problems := f.problems
		if len(f.counted)+len(problems) == 0 {
			problems = map[overload]string{{Method: name}: notLoaded}
		}
		for o, problem := range problems {
			row := o.row(f.since)
			row.Problem = problem
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b snapshot.CallCount) int {
		return cmp.Or(cmp.Compare(a.Method(), b.Method()), cmp.Compare(a.Signature, b.Signature), cmp.Compare(a.Problem, b.Problem))
	})
	return rows
}
