package leaks

import (
	"regexp"
	"slices"
	"strings"
)

// role says how much a class means to the programmer who hunts a leak.
type role uint8

const (
	application role = iota
	library          // the JDK, or a library of collections
	plumbing         // a collection that the census searches, a part of one, or an array of JDK objects: everybody has them
)

// collectionLibraries are packages whose fields no user of theirs would fix.
var collectionLibraries = []string{
	"com.carrotsearch.hppc.",
	"com.github.benmanes.caffeine.",
	"com.google.common.",
	"clojure.lang.",
	"gnu.trove.",
	"io.netty.util.",
	"io.vavr.collection.",
	"it.unimi.dsi.fastutil.",
	"kotlin.collections.",
	"org.agrona.collections.",
	"org.apache.commons.collections",
	"org.eclipse.collections.",
	"org.jctools.",
	"org.springframework.util.",
	"scala.collection.",
}

// searchedTypes start the names of the libraries' containers that the census looks through.
var searchedTypes = []string{"com.google.common.cache.LocalCache", "scala.collection.mutable.HashMap"}

// evictingTypes start the names of the libraries' caches. Each can be given a bound, though not all are.
var evictingTypes = []string{
	"com.github.benmanes.caffeine.cache.BoundedLocalCache",
	"com.google.common.cache.",
	"org.apache.commons.collections.map.LRUMap",
	"org.apache.commons.collections4.map.LRUMap",
	"org.springframework.util.ConcurrentLruCache",
}

// boundedTypes cannot be made without a bound. A metric's sample fills for as long as its events or time windows take.
var boundedTypes = []string{
	"com.codahale.metrics.ExponentiallyDecayingReservoir",
	"com.yammer.metrics.stats.ExponentiallyDecayingSample",
	"org.apache.kafka.common.metrics.stats.SampledStat",
}

var (
	jdkCollection  = regexp.MustCompile(`^java\.(util\.(concurrent\.)?(\w*(Map|List|Set|Queue|Deque|Collections)|Vector|Stack|Hashtable|Properties|atomic\.AtomicReferenceArray|ScheduledThreadPoolExecutor\$DelayedWorkQueue)|lang\.ThreadLocal\$ThreadLocalMap)(\$|$)`)
	primitives     = []string{"boolean[]", "byte[]", "char[]", "short[]", "int[]", "long[]", "float[]", "double[]"}
	collectionView = regexp.MustCompile(`\$Unmodifiable|(Iterator|\$Values|\$KeySet)$`)
	unnamedClass   = regexp.MustCompile(`\$\$Lambda|\$\d+$|\$Proxy\d+$`)
)

func startsWithAny(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// isJDKCollection leaves out the pairs that programs make for themselves.
func isJDKCollection(name string) bool {
	return strings.HasPrefix(name, "java.") && !strings.HasPrefix(name, "java.util.AbstractMap$Simple") && jdkCollection.MatchString(name)
}

func roleOf(name string, jdk bool) role {
	switch {
	case slices.Contains(primitives, name):
		return library
	case jdk && (strings.HasSuffix(name, "[]") || isJDKCollection(name)), startsWithAny(name, searchedTypes):
		return plumbing
	case jdk || startsWithAny(name, collectionLibraries):
		return library
	}
	return application
}

func (c *class) isArray() bool { return strings.HasSuffix(c.name, "[]") }

// isCollection leaves out arrays, and the application's classes that a search has gone through.
func (c *class) isCollection() bool {
	return c.role != application && !c.isArray() && !strings.HasSuffix(c.name, ".AtomicReferenceArray")
}

func (c *class) isPrimitiveArray() bool { return slices.Contains(primitives, c.name) }

// evicts reports whether a container is of a type that is made for dropping entries.
func (c *class) evicts() bool { return c.extendsLinkedMap || startsWithAny(c.name, evictingTypes) }

// isApplications reports whether the application's programmer wrote the field.
func (s *slot) isApplications() bool {
	return s.field.Name != "" && !s.field.JDK && !startsWithAny(s.field.Owner, collectionLibraries)
}

// isBounded reports whether the field can grow without end only by there being more objects that have it.
func (s *slot) isBounded() bool { return slices.Contains(boundedTypes, s.field.Owner) }

// isSynthetic reports whether the compiler made the field, for a captured variable.
func (s *slot) isSynthetic() bool { return strings.Contains(s.field.Name, "$") }

// isBypassed reports whether holdings look through the slot, and so say more than it does.
func (c *census) isBypassed(s *slot) bool {
	return c.hasHoldings && s.isPlumbing
}
