// Package testenv finds what tests need from the repository and the machine.
//
// With HEAPTAP_ALL_JDKS set, a missing JDK or tool fails a test instead of skipping it.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var root = sync.OnceValue(func() string {
	gomod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("finding the repository: %w", err))
	}
	return filepath.Dir(strings.TrimSpace(string(gomod)))
})

// Path makes a path from the repository's root absolute.
func Path(relative string) string { return filepath.Join(root(), relative) }

// Missing ends a test that lacks something: a skip on a developer's machine, a failure in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("HEAPTAP_ALL_JDKS") != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

// Tool returns the path of a program, or ends the test as Missing does.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Patience is how long any one step may take before it counts as a hang.
const Patience = 90 * time.Second

// Eventually polls until done is true, and fails the test if that takes longer than Patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// JavaHome returns the JDK in JAVA_HOME or on PATH, or else the newest installed one. It is empty if there is none.
func JavaHome() string {
	home, _ := exec.Command(Path("scripts/jdks.sh"), "home").Output()
	return strings.TrimSpace(string(home))
}
