package leaks

import "slices"

// fillsSpareRoom reports whether a field only puts objects that exist anyway into slots that exist anyway, as a
// channel marks the used cells of a segment. A collection that grows cannot double its entries without more memory.
func (a *analysis) fillsSpareRoom(f *finding, main *class) bool {
	if f.root == nil || f.inBytes {
		return false
	}
	for half := f.End; half >= f.Start; half-- {
		if added := f.driver[f.End] - f.driver[half]; added >= f.driver[half] {
			gain := func(y series) float64 { return y[f.End] - y[half] }
			return f.along(main.objects)+main.objects.Noise() < f.Gain/100 && gain(a.live) < added*referenceBytes/4
		}
	}
	return false
}

// isSampleNoise reports whether a field seems to gain a few entries, though for half of that time it has reached no new high, or
// their class, which is counted exactly, has stood still. Small collections are read by a sample, which shifts when their owners move.
func (f *finding) isSampleNoise(main *class) bool {
	if f.root == nil || f.inBytes || f.Gain >= 10*leastEntries {
		return false
	}
	middle := (f.Start + f.End) / 2
	standsStill := f.Gain < leastEntries && main.bytes[f.End] == main.bytes[middle]
	return standsStill || f.driver[f.End] <= slices.Max(f.driver[f.Start:middle+1])
}
