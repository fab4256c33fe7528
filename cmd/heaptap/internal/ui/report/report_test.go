package report

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/heaptap/heaptap/internal/testing/snapshottest"
	"github.com/heaptap/heaptap/snapshot"
)

func TestMergedCollectionsKeepTheExtremes(t *testing.T) {
	var log collectionLog
	const count = 10*maxBuckets + 7
	for i := range count {
		c := snapshot.Collection{Time: time.Unix(int64(i), 0), Duration: time.Millisecond, UsedAfter: 100}
		if i == 12_345 {
			c.Duration, c.UsedAfter = time.Minute, 1
		}
		log.add(c)
	}
	if n := len(log.buckets); n > maxBuckets || n < maxBuckets/2 || log.buckets[n-1].Time != count-1 {
		t.Fatalf("%d buckets, the last at %v", n, log.buckets[n-1].Time)
	}
	if bucket := log.buckets[12_345>>log.doublings]; bucket.Young != 60 || bucket.After != 1 {
		t.Errorf("the outlier is lost: %+v", bucket)
	}
}

func TestSuspectsOutlastARestart(t *testing.T) {
	shape := snapshottest.Shape{Snapshots: 10, Classes: 50, References: 50, Leak: 5000}
	path := shapeFile(t, shape)
	snapshottest.Write(t, path, snapshottest.Header(2), snapshottest.NewGenerator(shape).Next())
	var html bytes.Buffer
	must(t, Write(&html, snapshottest.Open(t, path), "app.htap"))
	for _, want := range []string{"pid 2", "the one before the newest", snapshottest.LeakHolder} {
		if !bytes.Contains(html.Bytes(), []byte(want)) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

// With every class changing at every snapshot, most counts cannot be in the page.
func noisyWeek(b *testing.B) string {
	path := b.TempDir() + "/noisy.htap"
	w := snapshot.NewWriter(path, snapshottest.Header(1), 0)
	generator := snapshottest.NewGenerator(snapshottest.Week)
	random := rand.New(rand.NewPCG(1, 2))
	for range snapshottest.Week.Snapshots {
		s := generator.Next()
		for i := range s.Classes {
			more := random.Uint64N(1000)
			s.Classes[i].Bytes += more * (s.Classes[i].Bytes / s.Classes[i].Objects)
			s.Classes[i].Objects += more
		}
		must(b, w.WriteSnapshot(s))
	}
	must(b, w.Close())
	return path
}

func BenchmarkWeek(b *testing.B) {
	b.Run("typical", func(b *testing.B) { benchmarkReport(b, shapeFile(b, snapshottest.Week)) })
	b.Run("noisy", func(b *testing.B) { benchmarkReport(b, noisyWeek(b)) })
}

func benchmarkReport(b *testing.B, path string) {
	b.Run("write", func(b *testing.B) {
		var html bytes.Buffer
		for b.Loop() {
			html.Reset()
			must(b, Write(&html, snapshottest.Open(b, path), "week.htap"))
		}
		b.ReportMetric(float64(html.Len())/1e6, "MB")
	})
	b.Run("open", func(b *testing.B) {
		tab := openTab(b, startBrowser(b), pageOf(b, path))
		for b.Loop() {
			tab.load(chromedp.Reload())
		}
	})
}
