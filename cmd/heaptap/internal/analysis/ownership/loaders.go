package ownership

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// loader is a class loader that defines a class which another loader of its kind defines too.
type loader struct {
	object graph.Object
	group  duplicate
	inUse  bool
}

type duplicate struct{ loaderClass, class string }

// serialNumber is what tells apart the classes that are generated from scripts.
var serialNumber = regexp.MustCompile(`\d+`)

func (o *owners) findDuplicateLoaders() {
	definers := map[duplicate][]graph.Object{}
	for i := range o.Classes {
		class := &o.Classes[i]
		owner := o.owner[class.Loader.Object]
		if owner == noPath || o.paths[owner].phase > ofSoft || hasBuiltInLoader(o.Graph, class) || javaname.IsJDK(class.Name) {
			continue
		}
		key := duplicate{className(o.Graph, class.Loader.Object), serialNumber.ReplaceAllString(o.plans[i].stableName, "")}
		if known := definers[key]; len(known) == 0 || known[len(known)-1] != class.Loader.Object {
			definers[key] = append(known, class.Loader.Object)
		}
	}
	o.loaders, o.loaderSet = map[graph.Object]*loader{}, newObjectSet(o.Graph)
	for _, key := range slices.SortedFunc(maps.Keys(definers), func(a, b duplicate) int { return cmp.Compare(a.class, b.class) }) {
		slices.Sort(definers[key])
		if objects := slices.Compact(definers[key]); len(objects) > 1 {
			for _, object := range objects {
				if !o.loaderSet.has(object) {
					o.loaderSet.add(object)
					o.loaders[object] = &loader{object: object, group: key}
				}
			}
		}
	}
}

// manages reports whether a reference to a loader is on purpose: a field outside the JDK, or a local, that
// does not itself hang from the loader. A stale loader is reached only through its classes or the JDK's fields.
func (o *owners) manages(from pathID, e edge) bool {
	s := &o.all[e.step]
	onPurpose := s.library != "" && s.kind != ThreadLocal || e.step == noStep && o.stepOf(from).kind == Local && o.paths[from].own.Objects <= few
	return onPurpose && o.paths[from].phase < ofSoft && !o.contains(o.pin(o.owner[e.target]), from)
}

// pin returns the prefix of a loader's path at which it enters one of the loader's classes, or else the whole path.
func (o *owners) pin(p pathID) pathID {
	if s := o.stepOf(p); s.kind == Field && s.class == graph.MirrorClass && !o.paths[p].named {
		return o.paths[p].parent
	}
	return p
}

func (o *owners) findStaleLoaders() {
	type place struct {
		pin   pathID
		class string
	}
	placeOf := func(l *loader) place { return place{o.pin(o.owner[l.object]), l.group.loaderClass} }
	counts, managed := map[place]int{}, map[duplicate]bool{}
	for _, l := range o.loaders {
		if managed[l.group] = managed[l.group] || l.inUse; !l.inUse {
			counts[placeOf(l)]++
		}
	}
	// Where no field has a loader, the current one is that whose instance is in a plain field.
	hasCurrent := maps.Clone(managed)
	for _, l := range o.loaders {
		if at := placeOf(l); !managed[l.group] && o.isPlain(at.pin, counts[at]) {
			hasCurrent[l.group] = true
			delete(counts, at)
		}
	}
	replaced := map[place]bool{}
	for _, l := range o.loaders {
		at := placeOf(l)
		replaced[at] = replaced[at] || hasCurrent[l.group]
	}
	o.stale = map[pathID][]StaleLoaders{}
	for at, count := range counts {
		o.stale[at.pin] = append(o.stale[at.pin], StaleLoaders{at.class, count, o.describe(at.pin), replaced[at]})
	}
}

// isPlain reports whether a path leads to so many classes through the application's fields and locals alone.
// That is one class, or one for each copy of a library that starts the path with a static field.
func (o *owners) isPlain(p pathID, classes int) bool {
	copies, most := uint64(1), uint64(classes)
	for ; p != top; p = o.paths[p].parent {
		if o.paths[p].step == classStep {
			continue
		}
		s := o.stepOf(p)
		if s.library == "" || s.kind == ThreadLocal {
			return false
		}
		if most = max(most, o.paths[p].own.Objects); s.kind == Static {
			copies = o.paths[p].entries
		}
	}
	return most <= copies
}
