package matrix

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/internal/javaname"
	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
)

// Difference is a class that heaptap counted otherwise than an oracle did.
type Difference struct {
	Class  string       `json:"class"`
	Oracle string       `json:"oracle"` // "jvm" or "workload"
	Want   jvmrun.Count `json:"want"`
	Got    jvmrun.Count `json:"got"`
}

func (d Difference) String() string {
	if d.Oracle == "workload" {
		return fmt.Sprintf("%q: heaptap has %d objects, the workload holds %d", d.Class, d.Got.Objects, d.Want.Objects)
	}
	return fmt.Sprintf("%q: heaptap has %d objects in %d bytes, the JVM %d in %d",
		d.Class, d.Got.Objects, d.Got.Bytes, d.Want.Objects, d.Want.Bytes)
}

// NoDeadSpace makes a full GC compact the whole heap. Otherwise it covers some garbage with fillers,
// which the JVM's histogram counts, up to JDK 18 as ordinary int arrays.
var NoDeadSpace = []string{
	"-XX:+IgnoreUnrecognizedVMOptions",
	"-XX:MarkSweepDeadRatio=0", "-XX:MarkSweepAlwaysCompactCount=1", "-XX:HeapMaximumCompactionInterval=0",
}

var (
	filler = regexp.MustCompile(`^L?jdk\.internal\.vm\.Filler`)
	// Besides its own, the workload fills some of the JDK's classes that an idle JVM leaves alone.
	workloadClass = regexp.MustCompile(`^(Workload|float\[\]$|double\[\]$|java\.lang\.VirtualThread$|jdk\.internal\.vm\.StackChunk$)`)
)

func withoutFillers(h jvmrun.Histogram) jvmrun.Histogram {
	h = maps.Clone(h)
	maps.DeleteFunc(h, func(class string, _ jvmrun.Count) bool { return filler.MatchString(class) })
	return h
}

// CompareSameGC lists the classes whose objects or bytes differ between the JVM's histogram and
// the snapshot of the full GC that it ran. Fillers are not live, so the snapshot must have none.
func CompareSameGC(jvm, got jvmrun.Histogram) []Difference {
	jvm = withoutFillers(jvm)
	classes := slices.AppendSeq(slices.Collect(maps.Keys(jvm)), maps.Keys(got))
	slices.Sort(classes)
	var differences []Difference
	for _, class := range slices.Compact(classes) {
		if jvm[class] != got[class] {
			differences = append(differences, Difference{class, "jvm", jvm[class], got[class]})
		}
	}
	return differences
}

// CompareQuietHeap compares a concurrent cycle's snapshot with a histogram taken just after it.
// The workload's classes must be equal. The JVM's own threads allocate in between, so the whole heap
// need only be within 0.1%.
func CompareQuietHeap(jvm, got jvmrun.Histogram) []Difference {
	differences := CompareSameGC(jvm, got)
	want, total := withoutFillers(jvm).Total(), got.Total()
	if !near(want.Objects, total.Objects) || !near(want.Bytes, total.Bytes) {
		return append([]Difference{{"(whole heap)", "jvm", want, total}}, differences...)
	}
	return slices.DeleteFunc(differences, func(d Difference) bool {
		return !workloadClass.MatchString(d.Class) && !filler.MatchString(d.Class)
	})
}

func near(want, got uint64) bool { return 1000*(max(want, got)-min(want, got)) <= want }

// CompareKnown checks a snapshot against the workload's answer to "counts".
func CompareKnown(counts string, got jvmrun.Histogram) ([]Difference, error) {
	var differences []Difference
	for entry := range strings.SplitSeq(counts, " ") {
		name, number, _ := strings.Cut(entry, "=")
		var objects uint64
		if _, err := fmt.Sscan(number, &objects); err != nil {
			return nil, fmt.Errorf("the workload's counts are unreadable: %q", counts)
		}
		if class := javaname.Stable(javaname.Source(name)); got[class].Objects != objects {
			differences = append(differences, Difference{class, "workload", jvmrun.Count{Objects: objects}, got[class]})
		}
	}
	return differences, nil
}
