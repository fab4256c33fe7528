package ownership

import (
	"hash/fnv"
	"regexp"
	"strings"

	"github.com/heaptap/heaptap/graph"
	"github.com/heaptap/heaptap/internal/javaname"
)

// stepID is an index of steps.all.
type stepID uint32

// The steps that every graph has.
const (
	noStep    stepID = iota // an array's element, or another reference without a name: it stays on its owner's path
	softStep                // to a SoftReference's referent
	finalStep               // to a FinalReference's
	weakStep                // to a WeakReference's or a PhantomReference's
	classStep               // from an object to its class
	virtualLocalStep
	runningThreads // on no path: it stands for all threads and the JDK's frames, where they share memory
)

// step is one hop of a path. It is known by name, so that it is the same in every graph and class loader.
type step struct {
	stepName
	hash    uint64
	library string // the first two segments of its package; empty for the JDK and the collection libraries
	named   bool   // it can be a holder
	// internal is set inside a collection or a string, where a reader has no use for the fields.
	internal bool
	// sideways is set for the links of the JDK's lists of cleaners, which lead from any object's cleaner to everyone's.
	sideways bool
}

type stepName struct {
	kind        Kind
	class, name string
}

type steps struct {
	all []step
	ids map[stepName]stepID
	// ownCollections are the classes outside the JDK that implement a collection.
	ownCollections map[string]bool
}

func newSteps(ownCollections map[string]bool) steps {
	s := steps{ids: map[stepName]stepID{}, ownCollections: ownCollections}
	for _, name := range []string{"", "(soft reference)", "(finalizer)", "(weak reference)", "(its class)"} {
		s.id(stepName{name: name})
	}
	s.id(stepName{kind: VirtualLocal})
	s.id(stepName{name: "running threads"})
	return s
}

// collectionLibraries are treated as the JDK is: their fields are never the holder, the one that refers to them is.
// They are matched anywhere in a name, because they are often shaded.
var collectionLibraries = []string{
	"com.google.common.", ".guava.", "com.github.benmanes.caffeine.", "it.unimi.dsi.fastutil.", "org.eclipse.collections.", "gnu.trove.",
	"com.carrotsearch.hppc.", "org.apache.commons.collections", "org.jctools.", "org.agrona.collections.", "io.netty.util.collection.",
	"scala.collection.", "scala.Tuple", "scala.Some", "kotlin.collections.", "kotlin.coroutines.", "kotlinx.coroutines.",
	"clojure.lang.Persistent", "io.vavr.collection.",
}

var cleanerLink = regexp.MustCompile(`^(jdk\.internal\.ref\.(PhantomCleanable|Cleaner)|sun\.misc\.Cleaner)\.(list|node|prev|next)$`)

var jdkCollection = regexp.MustCompile(
	`^java\.(util\.[\w.]*(Map|List|Set|Queue|Deque|Vector|Hashtable|Collections|Arrays)|lang\.(String|AbstractStringBuilder|ThreadLocal))(\$|$)`)

func inCollectionLibrary(class string) bool {
	for _, library := range collectionLibraries {
		if strings.Contains(class, library) {
			return true
		}
	}
	return false
}

// ownCollections finds the classes that build on the JDK's abstract collections. Those have no storage, so the
// fields of such a class are its storage. A subclass of ArrayList, say, has its fields for something else.
func ownCollections(g *graph.Graph) map[string]bool {
	found := map[string]bool{}
	for i := range g.Classes {
		class := &g.Classes[i]
		if super := &g.Classes[class.Super]; !class.JDK && strings.HasPrefix(super.Name, "java.util.Abstract") {
			found[class.Name] = true
		}
	}
	return found
}

// inOwnCollection reports whether a class is one of ownCollections, or is nested in one, as its nodes are.
func (s *steps) inOwnCollection(class string) bool {
	outer, _, _ := strings.Cut(class, "$")
	return s.ownCollections[class] || s.ownCollections[outer]
}

func isLambda(class string) bool { return strings.Contains(class, "$$Lambda") }

func (s *steps) id(name stepName) stepID {
	name.class = javaname.Stable(name.class)
	if id, known := s.ids[name]; known {
		return id
	}
	hash := fnv.New64a()
	hash.Write([]byte(string(name.kind) + " " + name.class + " " + name.name))
	t := step{stepName: name, hash: hash.Sum64(), named: name.kind != ""}
	switch {
	case javaname.IsJDK(name.class):
		t.internal = name.kind == Field && jdkCollection.MatchString(name.class)
		t.sideways = cleanerLink.MatchString(name.class + "." + name.name)
	case inCollectionLibrary(name.class), isLambda(name.class), name.kind == Field && s.inOwnCollection(name.class):
		t.internal = name.kind == Field
	case name.class != "":
		t.library = libraryOf(name.class)
	}
	if name.kind == Field {
		t.named = t.library != ""
	}
	s.ids[name] = stepID(len(s.all))
	s.all = append(s.all, t)
	return s.ids[name]
}

// libraryOf returns "org.h2." for "org.h2.mvstore.Page", and "." for a class with no package.
func libraryOf(class string) string {
	segments := strings.Split(class, ".")
	return strings.Join(segments[:min(2, len(segments)-1)], ".") + "."
}

// canLetGo is false for what the JVM keeps for itself.
func (s *step) canLetGo() bool { return s.kind != Classes && s.kind != VM }

// isOfRunningThreads reports whether runningThreads stands for the step.
func (s *step) isOfRunningThreads() bool {
	return s.kind == Thread || s.kind == Local && s.library == ""
}

// holderName is how Holder.Name spells the step.
func (s *step) holderName() string {
	switch s.kind {
	case Thread:
		return ThreadsOf + s.class
	case VirtualLocal:
		return "locals of virtual threads"
	case JNI:
		return "JNI global references"
	case Classes:
		return "classes and their constants"
	case VM:
		return strings.TrimSuffix("the JVM: "+s.name, ": ")
	case Finalizers:
		return "objects waiting for their finalizers"
	case Weak:
		return "objects held only weakly"
	}
	return strings.Trim(s.class+"."+s.name, ".")
}

// label is how a path spells the step. Only a path's first step has its package.
func (s *step) label(first bool) string {
	name := s.holderName()
	if !first && s.class != "" {
		name = javaname.Simple(s.class) + "." + s.name
	}
	switch {
	case s.kind == Static:
		return "static " + name
	case s.kind == ThreadLocal:
		return "ThreadLocal " + name
	case s.kind == Local && s.class != "":
		return "local in " + name
	case s.kind == Classes && s.class != "":
		return s.name + " " + s.class
	}
	return name
}
