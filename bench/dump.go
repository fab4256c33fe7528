package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
)

// againstHeapDump compares the two ways to find a leak's holder: the pause that heaptap adds to
// collections that happen anyway, and the pause of a dump, which does not.
func (b *bench) againstHeapDump(ctx context.Context, h heap, modes []mode) error {
	// G1 gives its snapshots in concurrent cycles. The other collectors ignore the option.
	s, log, err := b.startLogged(ctx, h, "-XX:+ExplicitGCInvokesConcurrent")
	if err != nil {
		return err
	}
	defer s.close()
	defer log.Close()
	results, err := b.alternate(ctx, s, modes, func(r readings) error {
		if err := measureSnapshots(ctx, s, log, r); err != nil || s.mode != nothing {
			return err
		}
		return measureDump(ctx, s, log, r)
	})
	if err != nil {
		return err
	}

	base := results[nothing]
	t := newTable("", "pause, ms", "% of the dump's", "target", "written", "% of the dump's", "target")
	t.row("jcmd GC.heap_dump", base["dump"].over(millisecond), "", "", humanize.IBytes(uint64(base["bytes"].median())), "", "")
	for _, m := range modes {
		if !m.isAgent() {
			continue
		}
		added, written := results[m]["pause"].minus(base["pause"]), results[m]["bytes"]
		pause, bytes := added.over(base["dump"].median()/100), written.over(base["bytes"].median()/100)
		t.row(fmt.Sprintf("%v, %d snapshots", m, snapshotsForVerdict), added.over(millisecond), pause, pause.atMost(1, "%"),
			humanize.IBytes(uint64(written.median())), fmt.Sprintf("%.4f", bytes.median()), bytes.atMost(1, "%"))
	}
	return t.Flush()
}

func measureSnapshots(ctx context.Context, s *subject, log gcLog, r readings) error {
	collections, err := log.during(func() error {
		for range snapshotsForVerdict {
			if _, err := s.collect(ctx, "collect"); err != nil {
				return err
			}
		}
		return nil
	})
	r.add("pause", collections.totalPause())
	if err != nil || !s.mode.isAgent() {
		return err
	}
	return addSize(r, s.file())
}

func measureDump(ctx context.Context, s *subject, log gcLog, r readings) error {
	file := filepath.Join(s.Dir, "heap.hprof")
	dump, err := log.during(func() error {
		_, err := s.jvm.Jcmd(ctx, "GC.heap_dump "+file)
		return err
	})
	if err != nil {
		return err
	}
	defer os.Remove(file)
	r.add("dump", dump.totalPause())
	return addSize(r, file)
}

func addSize(r readings, file string) error {
	info, err := os.Stat(file)
	if err == nil {
		r.add("bytes", float64(info.Size()))
	}
	return err
}

// snapshotsForVerdict is how many snapshots `heaptap leaks` needs.
const snapshotsForVerdict = 6
