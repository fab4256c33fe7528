package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
)

type result struct {
	status         int
	stdout, stderr string
}

// heaptap runs the command in this process.
func heaptap(args ...string) result {
	var stdout, stderr bytes.Buffer
	status := Main(args, &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

// succeed returns the output of a command that must succeed.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := heaptap(args...)
	if r.status != 0 {
		t.Fatalf("heaptap %v: status %d: %s", args, r.status, r.stderr)
	}
	return r.stdout
}

// jsonRows runs a command with --format json.
func jsonRows(t *testing.T, args ...string) []map[string]any {
	t.Helper()
	var rows []map[string]any
	if err := json.Unmarshal([]byte(succeed(t, append(args, "--format", "json")...)), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

// sampleFile writes snapshottest's Sample.
func sampleFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.htap")
	snapshottest.NewSample().Write(t, path)
	return path
}

// fileWith writes a new file, and returns its path.
func fileWith(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
