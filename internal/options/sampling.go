package options

// LongestSampleDistance is in sampling intervals. HotSpot draws the distance from 26 random bits, so it is at most
// 26 ln 2 intervals and a byte.
const LongestSampleDistance = 19

// CertainInterval returns a sampling interval at which HotSpot reports every object of at least this size.
func CertainInterval(size uint64) uint64 {
	const smallestObject = 8
	if size <= LongestSampleDistance*smallestObject {
		return 0
	}
	return size / (LongestSampleDistance + 1)
}
