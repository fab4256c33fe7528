package report

import (
	"testing"
	"time"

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
