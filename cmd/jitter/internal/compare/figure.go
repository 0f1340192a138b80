package compare

import (
	"slices"

	"golang.org/x/perf/benchmath"
)

// kindNames are the figures that are compared. The last is a share, and the others are in nanoseconds. A poll has no deadlines to
// miss, so its "missed" figure holds the share of time that it lost.
var kindNames = [...]string{"p50", "p99", "p99.9", "max", "missed"}

// Indexes into kindNames.
const (
	p50 = iota
	p99
	p999
	maximum
	missedShare
)

// percentiles are those of the figures before missedShare.
var percentiles = [missedShare]float64{50, 99, 99.9, 100}

// A figure is a value of one run, or the median of that value in a group.
type figure struct {
	Value float64 // or unknown

	kind         int     // an index into kindNames
	noiseFloor   float64 // a difference up to this is ignored
	minGrossBase float64 // in the test for a gross rise, a lower baseline is raised to this value

	// One of these shows how much the figure varies by chance.
	members   []figure  // of a group
	parts     []float64 // sorted values for each part (equal slice of time) of a single run, if it has intervals
	low, high float64   // the confidence interval of a percentile or a maximum, from the run's histogram
}

// unknown stands for a value that was not measured. No measured one is negative.
const unknown = -1

func isKnown(value float64) bool { return value >= 0 }

func (f figure) known() bool { return isKnown(f.Value) }

// mergeValue makes f the worse of itself and another thread's value. If either is unknown, f becomes unknown.
func (f *figure) mergeValue(value float64, known bool, noiseFloor float64) {
	f.noiseFloor = max(f.noiseFloor, noiseFloor)
	if known && f.known() {
		f.Value = max(f.Value, value)
	} else {
		f.Value = unknown
	}
}

// runs returns the figure in each run that it stands for.
func (f figure) runs() []figure {
	if f.members == nil {
		return []figure{f}
	}
	return f.members
}

// runValues returns the value in each run that the figure stands for.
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

// secondWorstPart returns the highest value in any part, leaving out the worst part of each run: it may hold a stall by chance.
func (f figure) secondWorstPart() (worst float64) {
	for _, run := range f.runs() {
		parts := run.samples()
		worst = max(worst, parts[max(len(parts)-2, 0)])
	}
	return worst
}

// groupFigure returns the median of figures. It is unknown if one run's figure is, as that run may be the worst.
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

// alpha is the p-value up to which a difference is not put down to chance.
// It is below benchstat's 0.05, as a gate tests several figures and fails on any.
const alpha = 0.01

// significantlyAbove reports whether the values of high are above those of low, by benchstat's Mann-Whitney U test.
func significantlyAbove(low, high []float64) bool {
	sample := func(values []float64) *benchmath.Sample {
		return benchmath.NewSample(slices.Clone(values), &benchmath.Thresholds{CompareAlpha: alpha})
	}
	return median(high) > median(low) && benchmath.AssumeNothing.Compare(sample(low), sample(high)).P <= alpha
}
