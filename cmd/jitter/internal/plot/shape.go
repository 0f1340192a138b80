package plot

import (
	"math"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/jitter"
)

// A Shape is a distribution, reduced to the few points that a chart with logarithmic axes needs.
type Shape struct {
	Total float64 // the number of samples
	Bins  []Bin   // the non-empty bins, in ascending order
	Curve []Point // the percentile curve: X is a number of nines (2 for p99), and Y is in nanoseconds
}

// A Bin counts the samples from From up to To nanoseconds.
type Bin struct{ From, To, Count float64 }

// A Point is a position in the units of a chart's axes.
type Point struct{ X, Y float64 }

// The resolution of Shape.Bins and Shape.Curve, which is fine enough to look smooth at the width of a page.
const (
	binsPerDecade = 20
	pointsPerNine = 10
)

// Of merges the distributions in all, and returns their shape. The curve ends at the maximum, at the percentile of the last
// sample. Overflows, whose sizes are unknown, are counted at their distribution's maximum.
func Of(all ...*jitter.Distribution) Shape {
	var histograms []jitter.Histogram
	var maximum float64
	unit := 1.0
	for _, d := range all {
		if !d.Max.Known() {
			continue
		}
		histograms = append(histograms, d.Histogram)
		unit = max(unit, float64(d.Unit))
		maximum = max(maximum, float64(d.Max))
		if d.Overflows > 0 {
			low := jitter.Nanos(bucket.FineFloor(int64(d.Max)))
			histograms = append(histograms, jitter.Histogram{{Low: low, Count: int64(d.Overflows)}})
		}
	}
	merged := jitter.Histogram{}.Plus(histograms...)

	var s Shape
	for _, b := range merged {
		s.Total += float64(b.Count)
	}
	var below, nines float64
	for i, b := range merged {
		v := min(float64(b.High()), maximum)
		if i == len(merged)-1 {
			v = maximum
		}
		if len(s.Bins) == 0 || v >= s.Bins[len(s.Bins)-1].To {
			s.Bins = append(s.Bins, binAround(v, unit))
		}
		s.Bins[len(s.Bins)-1].Count += float64(b.Count)
		below += float64(b.Count)
		for nines < math.Log10(s.Total) && (1-math.Pow(10, -nines))*s.Total <= below {
			s.Curve = append(s.Curve, Point{nines, v})
			nines += 1.0 / pointsPerNine
		}
	}
	if s.Total > 0 {
		s.Curve = append(s.Curve, Point{math.Log10(s.Total), maximum})
	}
	return s
}

// binAround returns the bin that v nanoseconds falls in, with a count of 0. unit is the resolution of the samples, in nanoseconds.
// The bin's edges are multiples of unit, or the chart would show gaps where no sample can fall.
func binAround(v, unit float64) Bin {
	edge := func(i float64) float64 {
		const roundingError = 1e-9 // allows for the error of math.Pow, which must not push an exact edge up by a unit
		return math.Ceil(math.Pow(10, i/binsPerDecade)/unit-roundingError) * unit
	}
	i := math.Floor(math.Log10(max(v, 1)) * binsPerDecade)
	for edge(i) > max(v, unit) {
		i--
	}
	for edge(i+1) <= max(v, unit) {
		i++
	}
	return Bin{From: edge(i), To: edge(i + 1)}
}

// maximum returns the largest sample, or 0 if there is none.
func (s Shape) maximum() float64 {
	if len(s.Curve) == 0 {
		return 0
	}
	return s.Curve[len(s.Curve)-1].Y
}

// scaleStart returns the lower edge of the first bin that remains once the lowest EarlyPercent of the samples are left out.
func (s Shape) scaleStart() float64 {
	var below float64
	for _, b := range s.Bins {
		below += b.Count
		if below > s.Total*EarlyPercent/100 {
			return b.From
		}
	}
	return 0
}

// binsOn returns the bins to draw on the axis x. The bins below the start of x are merged into one bin at that start.
func (s Shape) binsOn(x axis) []Bin {
	underflow := Bin{From: x.lo}
	bins := s.Bins
	for len(bins) > 0 && bins[0].From < x.lo {
		underflow.Count += bins[0].Count
		underflow.To = max(bins[0].To, x.lo*math.Pow(10, 1.0/binsPerDecade))
		bins = bins[1:]
	}
	if underflow.Count == 0 {
		return bins
	}
	if len(bins) > 0 {
		underflow.To = min(underflow.To, bins[0].From)
	}
	return append([]Bin{underflow}, bins...)
}
