package compare

import (
	"slices"

	"golang.org/x/perf/benchmath"
)

// kindNames names the kinds of figure that are compared. The last kind is a fraction, and the others are in nanoseconds. A run that
// polls the clock has no deadlines to miss, so its "missed" figure holds the fraction of time that it lost.
var kindNames = [...]string{"p50", "p99", "p99.9", "max", "missed"}

// Indexes into kindNames.
const (
	p50 = iota
	p99
	p999
	maximum
	missedShare
)

// percentiles holds the percentile of each kind of figure except missedShare.
var percentiles = [missedShare]float64{50, 99, 99.9, 100}

// A figure is one statistic of a run, such as its p99. For a group of repeated runs, it is the median of that statistic.
type figure struct {
	Value float64 // nanoseconds, or a fraction for missedShare; unknown if not measured

	kind         int     // an index into kindNames
	noiseFloor   float64 // a difference up to this is ignored
	minGrossBase float64 // in the test for a gross rise, a lower baseline is raised to this value

	// The figure's random variation is estimated from the first of these three that is available.
	members   []figure  // the figure in each run of a group; nil for a single run
	parts     []float64 // the sorted values in the parts (equal slices of time) of a single run; nil if not computed
	low, high float64   // the confidence interval of a percentile or a maximum, from the run's histogram
}

// unknown stands for a value that was not measured. A measured value is never negative.
const unknown = -1

func isKnown(value float64) bool { return value >= 0 }

func (f figure) known() bool { return isKnown(f.Value) }

// mergeValue raises f.Value to value, which is one thread's, and f.noiseFloor to noiseFloor. If known is false or f is unknown
// already, f ends up unknown.
func (f *figure) mergeValue(value float64, known bool, noiseFloor float64) {
	f.noiseFloor = max(f.noiseFloor, noiseFloor)
	if known && f.known() {
		f.Value = max(f.Value, value)
	} else {
		f.Value = unknown
	}
}

// runs returns the figure in each run of a group, or just f for a single run.
func (f figure) runs() []figure {
	if f.members == nil {
		return []figure{f}
	}
	return f.members
}

// runValues returns the value in each run of a group, or just f.Value for a single run.
func (f figure) runValues() (values []float64) {
	for _, run := range f.runs() {
		values = append(values, run.Value)
	}
	return values
}

// samples returns the value in each run of a group, or in each part of a single run.
func (f figure) samples() []float64 {
	if f.members == nil && f.parts != nil {
		return f.parts
	}
	return f.runValues()
}

// secondWorstPart returns the highest value in any part. It leaves out the worst part of each run, which may hold a random stall.
func (f figure) secondWorstPart() (worst float64) {
	for _, run := range f.runs() {
		parts := run.samples()
		worst = max(worst, parts[max(len(parts)-2, 0)])
	}
	return worst
}

// groupFigure returns the median of figures. The median is unknown if any run's figure is unknown, as that run may be the worst.
func groupFigure(figures []figure) figure {
	g := figure{kind: figures[0].kind, members: figures}
	for _, f := range figures {
		if !f.known() {
			return figure{Value: unknown, kind: g.kind}
		}
		g.noiseFloor = max(g.noiseFloor, f.noiseFloor)
		g.minGrossBase = max(g.minGrossBase, f.minGrossBase)
	}
	g.Value = median(g.runValues())
	return g
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// alpha is the significance level: a difference is significant if its p-value is at most alpha. It is below benchstat's 0.05,
// because a comparison tests several figures and fails if any of them is worse.
const alpha = 0.01

// significantlyAbove reports whether the values of high are above those of low, by benchstat's Mann-Whitney U test.
func significantlyAbove(low, high []float64) bool {
	sample := func(values []float64) *benchmath.Sample {
		return benchmath.NewSample(slices.Clone(values), &benchmath.Thresholds{CompareAlpha: alpha})
	}
	return median(high) > median(low) && benchmath.AssumeNothing.Compare(sample(low), sample(high)).P <= alpha
}
