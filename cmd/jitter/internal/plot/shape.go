// Package plot reduces distributions to the few points that a plot needs.
package plot

import (
	"math"

	"github.com/takt/takt/jitter"
)

// A Shape is a distribution, for plotting on logarithmic axes.
type Shape struct {
	Total float64
	Bins  []Bin   // those that are occupied, rising
	Curve []Point // X is in nines: 2 is the 99th percentile. Y is in nanoseconds.
}

// A Bin counts the samples from From up to To.
type Bin struct{ From, To, Count float64 }

// A Point is a point.
type Point struct{ X, Y float64 }

const (
	binsPerDecade = 20
	pointsPerNine = 10
)

// Merge adds histograms up.
func Merge(all ...jitter.Histogram) jitter.Histogram {
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	a, b := Merge(all[:len(all)/2]...), Merge(all[len(all)/2:]...)
	sum := make(jitter.Histogram, 0, max(len(a), len(b))*5/4)
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].Low < b[0].Low:
			sum, a = append(sum, a[0]), a[1:]
		case b[0].Low < a[0].Low:
			sum, b = append(sum, b[0]), b[1:]
		default:
			sum, a, b = append(sum, jitter.Bucket{Low: a[0].Low, Count: a[0].Count + b[0].Count}), a[1:], b[1:]
		}
	}
	return append(append(sum, a...), b...)
}

// Of returns the shape of the distributions together. The curve goes as far as the
// count supports: to the maximum, at one sample in all. Overflows, whose size is
// unknown, stand at their maximum.
func Of(all ...*jitter.Distribution) (s Shape) {
	var histograms []jitter.Histogram
	unit, most := 1.0, 0.0
	for _, d := range all {
		if d.Max == jitter.Unknown {
			continue
		}
		histograms, unit, most = append(histograms, d.Histogram), max(unit, float64(d.Unit)), max(most, float64(d.Max))
		if d.Overflows > 0 {
			histograms = append(histograms, jitter.Histogram{jitter.BucketOf(d.Max, int64(d.Overflows))})
		}
	}
	h := Merge(histograms...)
	for _, b := range h {
		s.Total += float64(b.Count)
	}
	// Edges are whole units, or the bins would show gaps where no sample can fall.
	edge := func(i float64) float64 { return math.Ceil(math.Pow(10, i/binsPerDecade)/unit-1e-9) * unit }
	below, nines := 0.0, 0.0
	for i, b := range h {
		v := min(float64(b.High()), most)
		if i == len(h)-1 {
			v = most
		}
		if n := len(s.Bins); n == 0 || v >= s.Bins[n-1].To {
			at := math.Floor(math.Log10(max(v, 1)) * binsPerDecade)
			for edge(at) > max(v, unit) {
				at--
			}
			for edge(at+1) <= max(v, unit) {
				at++
			}
			s.Bins = append(s.Bins, Bin{From: edge(at), To: edge(at + 1)})
		}
		s.Bins[len(s.Bins)-1].Count += float64(b.Count)
		below += float64(b.Count)
		for ; nines < math.Log10(s.Total) && (1-math.Pow(10, -nines))*s.Total <= below; nines += 1.0 / pointsPerNine {
			s.Curve = append(s.Curve, Point{nines, v})
		}
	}
	if s.Total > 0 {
		s.Curve = append(s.Curve, Point{math.Log10(s.Total), most})
	}
	return s
}
