package snapshot_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func newWriter(t *testing.T, maxBytes int64) (w *snapshot.Writer, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "a.htap")
	w = snapshot.NewWriter(path, snapshottest.Header(1), maxBytes)
	t.Cleanup(func() { must(t, w.Close()) })
	return w, path
}

func TestTheFileIsPrivateAndComesWithItsFirstRecord(t *testing.T) {
	w, path := newWriter(t, 0)
	must(t, w.WriteCollections(nil))
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before the first record: %v", err)
	}
	must(t, w.WriteSnapshot(counting(1)))
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("after it: %v, %v", info, err)
	}
}

func TestOneWriterAtATime(t *testing.T) {
	first, path := newWriter(t, 0)
	must(t, first.WriteSnapshot(counting(1)))
	h, second := snapshottest.Open(t, path), snapshot.NewWriter(path, snapshottest.Header(2), 0)
	if err := second.WriteSnapshot(counting(2)); !errors.Is(err, snapshot.ErrLocked) || !h.Writing() {
		t.Errorf("while the first is open: %v, writing %v", err, h.Writing())
	}
	must(t, first.Close())
	if h.Writing() {
		t.Error("a closed file is said to be written")
	}
	must(t, errors.Join(second.WriteSnapshot(counting(3)), second.Close()))
	if got := numbers(t, snapshottest.Open(t, path)); !slices.Equal(got, []uint64{1, 3}) {
		t.Errorf("snapshots %v", got)
	}
}

func TestARemovedOrEmptiedFileIsStartedAgain(t *testing.T) {
	for name, spoil := range map[string]func(string) error{"removed": os.Remove, "emptied": func(p string) error { return os.Truncate(p, 0) }} {
		w, path := newWriter(t, 0)
		classes := someClasses(3)
		must(t, w.WriteSnapshot(counting(1, classes...)))
		follower := snapshottest.Open(t, path)
		must(t, errors.Join(spoil(path), w.WriteSnapshot(counting(2, classes...)), w.WriteSnapshot(counting(3, classes...))))
		_, err := follower.Refresh()
		if got := numbers(t, follower); err != nil || !slices.Equal(got, []uint64{2, 3}) {
			t.Errorf("%s: snapshots %v, %v", name, got, err)
		}
	}
}

// inChild reports whether the test runs in a process of its own. If not, it runs it in one.
func inChild(t *testing.T) bool {
	t.Helper()
	if os.Getenv("HEAPTAP_TEST_CHILD") != "" {
		return true
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "HEAPTAP_TEST_CHILD=1")
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	return false
}

// limitFileSize makes writes past size fail with EFBIG after a partial write, as a full disk does with ENOSPC.
func limitFileSize(t *testing.T, size uint64) (lift func()) {
	t.Helper()
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	return func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
}

func TestAFailedWriteLeavesTheFileValid(t *testing.T) {
	if !inChild(t) {
		return
	}
	w, path := newWriter(t, 0)
	classes := someClasses(500)
	lift := limitFileSize(t, 2000)
	errs := []error{
		w.WriteSnapshot(counting(1, classes...)), w.WriteSnapshot(counting(2, classes[:5]...)),
		w.WriteSnapshot(counting(3, classes...)), w.WriteSnapshot(counting(4, classes[:9]...)),
	}
	lift()
	if !errors.Is(errs[0], syscall.EFBIG) || errs[1] != nil || !errors.Is(errs[2], syscall.EFBIG) || errs[3] != nil {
		t.Fatal(errs)
	}
	must(t, w.WriteSnapshot(counting(5, classes...)))
	h := snapshottest.Open(t, path)
	if got := numbers(t, h); !slices.Equal(got, []uint64{2, 4, 5}) || len(h.Damage()) > 0 {
		t.Errorf("snapshots %v, damage %v", got, h.Damage())
	}
}

func TestWritingGoesOnBelowAFileSizeLimit(t *testing.T) {
	if !inChild(t) {
		return
	}
	w, path := newWriter(t, 0)
	classes, failures := someClasses(20), 0
	lift := limitFileSize(t, 4096)
	for n := range uint64(200) {
		if w.WriteSnapshot(counting(n+1, classes...)) != nil {
			failures++
		}
	}
	lift()
	if got := numbers(t, snapshottest.Open(t, path)); failures != 1 || len(got) != 199 {
		t.Errorf("%d failures and %d snapshots", failures, len(got))
	}
}

func folderSize(t *testing.T, dir string) (size int64, files int) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		must(t, err)
		size += info.Size()
	}
	return size, len(entries)
}

func TestRotationKeepsTheCapTheTrendAndItsFollower(t *testing.T) {
	const total = 6000
	for _, maxBytes := range []int64{48 << 10, 160 << 10} {
		w, path := newWriter(t, maxBytes)
		classes := someClasses(10)
		var follower *snapshot.History
		var cursor snapshot.Cursor
		var followed, young uint64
		for n := uint64(1); n <= total; n++ {
			must(t, w.WriteSnapshot(counting(n, classes...)))
			must(t, w.WriteCollections([]snapshot.Collection{{UsedAfter: n}}))
			if follower == nil {
				follower, followed = snapshottest.Open(t, path), 1
			}
			if n%10 != 0 {
				continue
			}
			if size, files := folderSize(t, filepath.Dir(path)); size > maxBytes || files > 49 {
				t.Fatalf("after %d snapshots: %d bytes in %d files", n, size, files)
			}
			added, err := follower.Refresh()
			must(t, err)
			for _, e := range added {
				if followed++; e.UsedAfter != followed || e.Index != int(followed) {
					t.Fatalf("the follower got snapshot %d as %d after %d", e.UsedAfter, e.Index, followed-1)
				}
			}
			cursor = follower.Collections(cursor, func(_ *snapshot.Header, c snapshot.Collection) {
				if young++; c.UsedAfter != young {
					t.Fatalf("the follower got collection %d after %d", c.UsedAfter, young-1)
				}
			})
		}
		h := snapshottest.Open(t, path)
		kept := numbers(t, h)
		if followed != total || young != total || !slices.Equal(numbers(t, follower), kept) || len(h.Damage())+len(follower.Damage()) > 0 {
			t.Errorf("the follower saw %d and %d, and has damage %v", followed, young, follower.Damage())
		}
		if !slices.IsSorted(kept) || kept[0] != 1 || kept[len(kept)-100] != total-99 {
			t.Errorf("the first or the newest snapshots are gone: %v", kept)
		}
		for i := 1; i < len(kept); i++ {
			if kept[i]-kept[i-1] > total/6 {
				t.Errorf("cap %d: the trend has a gap from %d to %d", maxBytes, kept[i-1], kept[i])
			}
		}
	}
}

func TestRotationWithRandomSizesAndRestarts(t *testing.T) {
	for seed := range uint64(8) {
		random, classes := rand.New(rand.NewPCG(seed, 0)), someClasses(1000)
		maxBytes, path := 16<<10+random.Int64N(200<<10), filepath.Join(t.TempDir(), "a.htap")
		for run := range uint64(6) {
			w := snapshot.NewWriter(path, snapshottest.Header(int(run)), maxBytes)
			for i := range uint64(20) {
				must(t, w.WriteCollections(make([]snapshot.Collection, random.IntN(500))))
				must(t, w.WriteSnapshot(counting(20*run+i+1, classes[:random.IntN(1000)]...)))
				if size, _ := folderSize(t, filepath.Dir(path)); size > maxBytes {
					t.Fatalf("seed %d: %d bytes, over the cap of %d", seed, size, maxBytes)
				}
			}
			must(t, w.Close())
		}
		if kept := numbers(t, snapshottest.Open(t, path)); !slices.IsSorted(kept) || kept[len(kept)-1] != 120 {
			t.Errorf("seed %d: snapshots %v", seed, kept)
		}
	}
}

func TestARecordBeingWrittenIsNeitherDamageNorLost(t *testing.T) {
	data, ends := encodeCounting(t, 1, 1, 2)
	path := filepath.Join(t.TempDir(), "a.htap")
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	must(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	h := snapshottest.Open(t, path)
	for i := range data {
		_, err := file.Write(data[i : i+1])
		must(t, err)
		added, err := h.Refresh()
		if err != nil || (len(added) == 1) != slices.Contains(ends, i+1) || len(h.Damage()) > 0 {
			t.Fatalf("after %d bytes: %d new, %v, %v", i+1, len(added), err, h.Damage())
		}
	}
}

func TestMemoryStaysFlatWhileClassesComeAndGo(t *testing.T) {
	encoder, serial := snapshot.NewEncoder(io.Discard, snapshot.Header{}), 0
	churn := func(rounds int) uint64 {
		for range rounds {
			s := counting(1, someClasses(1000)...)
			for _, row := range s.Classes {
				serial++
				s.References = append(s.References, snapshot.Reference{From: row.Class, Field: &snapshot.Field{Name: "f"}, To: row.Class})
				s.Sites = append(s.Sites, snapshot.Site{Stack: []string{fmt.Sprint(serial)}})
			}
			must(t, encoder.WriteSnapshot(s))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		runtime.KeepAlive(encoder)
		return stats.HeapAlloc
	}
	if before, after := churn(20), churn(150); after > before+2<<20 {
		t.Errorf("150,000 more classes took the heap from %d to %d bytes", before, after)
	}
}
