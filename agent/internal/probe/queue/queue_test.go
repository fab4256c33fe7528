package queue

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

func output(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return stdout
}

// No Java program fills the queue reliably, so a C program does.
func TestFullQueueKeepsWhatItTook(t *testing.T) {
	program := filepath.Join(t.TempDir(), "overflow")
	output(t, testenv.Tool(t, "gcc"), "-pthread", "-I.", "-o", program, "testdata/overflow.c", "queue.c")

	batch := output(t, program)
	var last Record
	var count uint64
	for r := range Records(batch) {
		if r.ID != count || string(r.Class) != "[B" || string(r.Name) != "main" {
			t.Fatalf("record %d is %+v", count, r)
		}
		last, count = *r, count+1
	}
	if len(batch)>>20 != 4 || last.Kind != End {
		t.Errorf("the batch has %d bytes and ends with %+v, want 4 MiB and an End", len(batch), last)
	}
}
