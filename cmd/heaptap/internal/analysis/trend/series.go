package trend

import (
	"slices"
	"sort"
)

// Series is one measure at each point of a Clock.
type Series []float64

// Last returns the newest value.
func (y Series) Last() float64 { return y[len(y)-1] }

// Noise is the deepest fall from an earlier peak.
func (y Series) Noise() float64 {
	peak, deepest := y[0], 0.0
	for _, v := range y {
		peak = max(peak, v)
		deepest = max(deepest, peak-v)
	}
	return deepest
}

// Slope is how much y moves for each unit that x does, by least squares.
func (y Series) Slope(x Series) float64 {
	var mean, covariance, variance float64
	for _, v := range x {
		mean += v / float64(len(x))
	}
	for i, v := range x {
		covariance += (v - mean) * (y[i] - y[0])
		variance += (v - mean) * (v - mean)
	}
	if variance == 0 {
		return 0
	}
	return covariance / variance
}

func (y Series) median() float64 {
	sorted := slices.Sorted(slices.Values(y))
	return (sorted[len(y)/2] + sorted[(len(y)-1)/2]) / 2
}

// paces returns how fast y has risen along the axis x up to each of the points, from the one before.
func (y Series) paces(x Series, points []int) Series {
	paces, from := make(Series, len(points)), 0
	for i, to := range points {
		paces[i], from = (y[to]-y[from])/(x[to]-x[from]), to
	}
	return paces
}

// laterPace compares how fast y rises along x over the later half of the points with the earlier half.
// It takes each half whole, because a single step's work is rough.
func (y Series) laterPace(x Series, points []int) float64 {
	ends := append([]int{0}, points...)
	middle, last, halfWay := ends[len(points)/2], ends[len(points)], ends[(len(points)+1)/2]
	later, earlier := (y[last]-y[middle])/(x[last]-x[middle]), (y[halfWay]-y[0])/(x[halfWay]-x[0])
	return later / earlier
}

// floor is the highest curve under y that never falls: the part that is never given back.
func (y Series) floor() Series {
	floor := slices.Clone(y)
	for i := len(floor) - 2; i >= 0; i-- {
		floor[i] = min(floor[i], floor[i+1])
	}
	return floor
}

// withoutSpike levels the point that stands highest above both its neighbours, if the others are enough for a
// verdict. A collection in the middle of a piece of work finds that work's objects too, and one such point is not noise.
func (y Series) withoutSpike() Series {
	at, highest := 0, 0.0
	for i := 1; i < len(y)-1; i++ {
		if height := y[i] - y[i+1]; height > highest && y[i-1] <= y[i+1] {
			at, highest = i, height
		}
	}
	if at == 0 || len(y) <= shortestRise+1 {
		return y
	}
	level := slices.Clone(y)
	level[at] = (y[at-1] + y[at+1]) / 2
	return level
}

// withoutLeap cuts a floor's largest rise down to twice the next largest, so that one event makes no trend.
// If its points are further apart on the axis x, it may be larger in proportion.
func (y Series) withoutLeap(x Series) Series {
	type step struct{ rise, width float64 }
	at, largest, second := 0, step{width: 1}, step{width: 1}
	for i := 1; i < len(y); i++ {
		next := step{y[i] - y[i-1], x[i] - x[i-1]}
		if next.rise > largest.rise {
			at, largest, next = i, next, largest
		}
		if next.rise > second.rise {
			second = next
		}
	}
	cut := slices.Clone(y)
	for i := at; i < len(cut); i++ {
		cut[i] -= max(largest.rise-2*second.rise*max(largest.width/second.width, 1), 0)
	}
	return cut
}

// rises returns the points at which a floor rises by more than a tenth of its average rise.
// A point that follows less work than most needs less.
func (y Series) rises(work Series) []int {
	var points []int
	for i := 1; i < len(y); i++ {
		even := 1 / float64(len(y)-1)
		share := min(max((work[i]-work[i-1])/(work.Last()-work[0]), even/10), even)
		if y[i]-y[i-1] > (y.Last()-y[0])*share/10 {
			points = append(points, i)
		}
	}
	return points
}

// stretches cuts the ascending axis x into n equal parts, and returns the rise of y in each.
func (y Series) stretches(x Series, n int) Series {
	rises, below := make(Series, n), y[0]
	for part := range rises {
		end := x[0] + (x.Last()-x[0])*float64(part+1)/float64(n)
		i := min(max(sort.SearchFloat64s(x, end), 1), len(x)-1)
		above := y[i-1] + (y[i]-y[i-1])*(end-x[i-1])/(x[i]-x[i-1])
		rises[part], below = above-below, above
	}
	return rises
}
