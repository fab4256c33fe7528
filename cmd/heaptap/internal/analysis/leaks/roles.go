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
	plumbing         // a JDK collection, a part of one, or an array of JDK objects: everybody has them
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

var (
	jdkCollection = regexp.MustCompile(`^java\.(util\.(concurrent\.)?(\w*(Map|List|Set|Queue|Deque|Collections)|Vector|Stack|Hashtable|Properties|ScheduledThreadPoolExecutor\$DelayedWorkQueue)|lang\.ThreadLocal\$ThreadLocalMap)(\$|$)`)
	primitives    = []string{"boolean[]", "byte[]", "char[]", "short[]", "int[]", "long[]", "float[]", "double[]"}
	unnamedClass  = regexp.MustCompile(`\$\$Lambda|\$\d+$|\$Proxy\d+$`)
)

func isCollectionLibrary(name string) bool {
	return slices.ContainsFunc(collectionLibraries, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// isJDKCollection leaves out the pairs that programs make for themselves.
func isJDKCollection(name string) bool {
	return strings.HasPrefix(name, "java.") && !strings.HasPrefix(name, "java.util.AbstractMap$Simple") && jdkCollection.MatchString(name)
}

func roleOf(name string, jdk bool) role {
	switch {
	case slices.Contains(primitives, name):
		return library
	case jdk && (strings.HasSuffix(name, "[]") || isJDKCollection(name)):
		return plumbing
	case jdk || isCollectionLibrary(name):
		return library
	}
	return application
}

func (c *class) isArray() bool { return strings.HasSuffix(c.name, "[]") }

func (c *class) isPrimitiveArray() bool { return slices.Contains(primitives, c.name) }

// isApplications reports whether the application's programmer wrote the field.
func (s *slot) isApplications() bool {
	return s.field.Name != "" && !s.field.JDK && !isCollectionLibrary(s.field.Owner)
}

// isSynthetic reports whether the compiler made the field, for a captured variable.
func (s *slot) isSynthetic() bool { return strings.Contains(s.field.Name, "$") }

// isBypassed reports whether holdings look through the slot, and so say more than it does.
func (g *Graph) isBypassed(s *slot) bool {
	return g.hasHoldings && s.isPlumbing
}

// SimpleName drops the package.
func SimpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }
