package report

import "github.com/heaptap/heaptap/snapshot"

// maxBuckets is a few points for each pixel of a chart.
const maxBuckets = 4096

// collectionLog holds any number of collections in bounded memory by merging neighbours.
// A bucket keeps the extremes, so that no long pause is averaged away.
type collectionLog struct {
	buckets   []collectionBucket
	count     int
	doublings int // each bucket holds 1<<doublings collections
}

func (l *collectionLog) add(c snapshot.Collection) {
	bucket := collectionBucket{Time: epochSeconds(c.Time), Before: c.UsedBefore, After: c.UsedAfter, Committed: c.Committed}
	switch seconds := c.Duration.Seconds(); c.Kind {
	case snapshot.Young:
		bucket.Young = seconds
	case snapshot.Full:
		bucket.Full = seconds
	case snapshot.Concurrent:
		bucket.Concurrent = seconds
	case snapshot.Walk:
		bucket.Walk = seconds
	}

	if l.count>>l.doublings == maxBuckets {
		for i := range maxBuckets / 2 {
			l.buckets[i] = mergeBuckets(l.buckets[2*i], l.buckets[2*i+1])
		}
		l.buckets = l.buckets[:maxBuckets/2]
		l.doublings++
	}
	if i := l.count >> l.doublings; i < len(l.buckets) {
		l.buckets[i] = mergeBuckets(l.buckets[i], bucket)
	} else {
		l.buckets = append(l.buckets, bucket)
	}
	l.count++
}

func mergeBuckets(a, b collectionBucket) collectionBucket {
	after := min(a.After, b.After)
	if after == 0 { // not measured
		after = max(a.After, b.After)
	}
	return collectionBucket{
		Time: max(a.Time, b.Time), Before: max(a.Before, b.Before), After: after, Committed: max(a.Committed, b.Committed),
		Young: max(a.Young, b.Young), Full: max(a.Full, b.Full), Concurrent: max(a.Concurrent, b.Concurrent), Walk: max(a.Walk, b.Walk),
	}
}
