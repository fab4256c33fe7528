// Package jvmtest runs heaptap's agent and command line against real JVMs, for the tests in e2e.
//
// HEAPTAP_JDKS=8,25 narrows a run to those versions.
package jvmtest

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heaptap/heaptap/internal/jvm/jvmrun"
	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// Versions are the JDKs that scripts/jdks.sh installs.
var Versions = []int{8, 9, 10, 11, 17, 20, 21, 22, 23, 24, 25}

// JDK returns the JDK of one major version, or ends the test as Missing does.
func JDK(t testing.TB, major int) *jvmrun.JDK {
	t.Helper()
	if !selected(major) {
		t.Skipf("JDK %d is not in HEAPTAP_JDKS", major)
	}
	jdk := find(major)
	if jdk == nil {
		testenv.Missing(t, fmt.Sprintf("JDK %d", major))
	}
	return jdk
}

// Newest returns the newest JDK there is, for a test that any JDK will do for.
func Newest(t testing.TB) *jvmrun.JDK {
	t.Helper()
	for _, major := range slices.Backward(Versions) {
		if selected(major) && find(major) != nil {
			return find(major)
		}
	}
	if system() == nil {
		testenv.Missing(t, "a JDK")
	}
	return system()
}

// EachJDK runs a subtest, such as "jdk17", for each of the versions.
func EachJDK(t *testing.T, versions []int, test func(*testing.T, *jvmrun.JDK)) {
	t.Helper()
	for _, major := range versions {
		t.Run(fmt.Sprintf("jdk%d", major), func(t *testing.T) { test(t, JDK(t, major)) })
	}
}

// EachCollector runs a subtest, such as "jdk17/G1", for each of the collectors that each JDK has.
func EachCollector(t *testing.T, versions []int, collectors []jvmrun.Collector, test func(*testing.T, *jvmrun.JDK, jvmrun.Collector)) {
	t.Helper()
	EachJDK(t, versions, func(t *testing.T, jdk *jvmrun.JDK) {
		for _, collector := range collectors {
			if jdk.Has(collector) {
				t.Run(string(collector), func(t *testing.T) { test(t, jdk, collector) })
			}
		}
	})
}

func selected(major int) bool {
	list := os.Getenv("HEAPTAP_JDKS")
	return list == "" || slices.Contains(strings.Split(list, ","), strconv.Itoa(major))
}

var found sync.Map // major version -> func() *jvmrun.JDK

func find(major int) *jvmrun.JDK {
	open, _ := found.LoadOrStore(major, sync.OnceValue(func() *jvmrun.JDK {
		if jdk, err := jvmrun.Installed(major); err == nil {
			return jdk
		}
		if jdk := system(); jdk != nil && jdk.Major == major {
			return jdk
		}
		return nil
	}))
	return open.(func() *jvmrun.JDK)()
}

// system is the JDK in JAVA_HOME or on PATH, or nil.
var system = sync.OnceValue(func() *jvmrun.JDK {
	jdk, err := jvmrun.Open(testenv.JavaHome())
	if err != nil {
		return nil
	}
	return jdk
})
