package oom

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

func TestAwaitDumpOutlastsTheWriter(t *testing.T) {
	for _, suffix := range []string{"", ".gz"} {
		path := filepath.Join(t.TempDir(), "d.hprof")
		var whole atomic.Bool
		go func() {
			time.Sleep(50 * time.Millisecond)
			file, _ := os.Create(path + suffix)
			time.Sleep(100 * time.Millisecond)
			whole.Store(true)
			_ = file.Close()
		}()
		if awaitDump(path, time.Hour, time.Hour); !whole.Load() {
			t.Errorf("d.hprof%s was still being written", suffix)
		}
	}
}

// The test's own time limit is what fails it.
func TestAwaitDumpGivesUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "d.hprof")
	awaitDump(path, time.Millisecond, time.Hour)
	stalled, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer stalled.Close()
	if _, open := openSize(firstExisting([]string{path})); !open {
		t.Fatal("the dump does not count as open")
	}
	awaitDump(path, time.Hour, time.Millisecond)
}
