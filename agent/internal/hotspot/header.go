package hotspot

import (
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/heaptap/heaptap/agent/internal/bridge/jvmti"
	"github.com/heaptap/heaptap/internal/limits"
	"github.com/heaptap/heaptap/jvmversion"
	"github.com/heaptap/heaptap/snapshot"
)

var collectorFlags = []struct{ flag, name string }{
	{"UseG1GC", "G1"},
	{"UseZGC", "ZGC"},
	{"UseShenandoahGC", "Shenandoah"},
	{"UseParallelGC", "Parallel"},
	{"UseConcMarkSweepGC", "CMS"},
	{"UseEpsilonGC", "Epsilon"},
}

// Describe returns the header of this JVM's snapshot files.
func Describe(t *jvmti.Thread) (snapshot.Header, error) {
	header, err := DescribeWithoutJava(t)
	// Asking Java takes memory, which a JVM in trouble may not have.
	if version, javaErr := t.JavaProperty("java.runtime.version"); javaErr == nil {
		header.Version = version
	}
	return header, err
}

// DescribeWithoutJava allocates nothing in the heap. On JDK 8 it gives HotSpot's own version number.
func DescribeWithoutJava(t *jvmti.Thread) (header snapshot.Header, err error) {
	header = snapshot.Header{PID: os.Getpid(), Started: ProcessStart(), Collector: "unknown"}
	header.Host, _ = os.Hostname()
	if build, ok := debug.ReadBuildInfo(); ok {
		header.Agent = build.Main.Version
	}
	if header.JVM, err = t.GetSystemProperty("java.vm.name"); err != nil {
		return header, err
	}
	if header.Version, err = t.GetSystemProperty("java.vm.version"); err != nil {
		return header, err
	}
	// A JVM that another program embeds has no command.
	command, _ := t.GetSystemProperty("sun.java.command")
	header.Main, _, _ = strings.Cut(command, " ")

	if vm, err := VM(); err == nil {
		q := vm.Query()
		header.MaxHeap = uint64(q.Word(q.Flag("MaxHeapSize")))
		// JDK 8 sets no flag when it picks Serial by itself.
		header.Collector = "Serial"
		for _, row := range collectorFlags {
			if q.Enabled(row.flag) {
				header.Collector = row.name
			}
		}
	}
	return header, nil
}

// ProcessStart is when the JVM started. It is the same in every session, since it identifies the process.
var ProcessStart = sync.OnceValue(func() time.Time {
	var age time.Duration
	if self, err := procfs.Self(); err == nil {
		age, _ = limits.Age(self)
	}
	return time.Now().Round(0).Add(-age)
})

// Version returns the JVM's release.
func Version(t *jvmti.Thread) (jvmversion.Version, error) {
	text, err := t.GetSystemProperty("java.vm.version")
	if err != nil {
		return jvmversion.Version{}, err
	}
	return jvmversion.Parse(text)
}
