package bridge

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// A Go test cannot use cgo, so a C program plays both the JVM's threads and the goroutine.
func TestTimeoutsOfBorrowedThreads(t *testing.T) {
	program := filepath.Join(t.TempDir(), "timeouts")
	gcc := exec.Command(testenv.Tool(t, "gcc"), "-pthread", "-I.", "-o", program, "testdata/timeouts.c", "borrowed.c")
	if output, err := gcc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, name := range []string{"released", "unanswered", "during_a_call", "between_calls", "go_has_died"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if output, err := exec.CommandContext(t.Context(), program, name).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
