package compare

import (
	"slices"

	"golang.org/x/perf/benchmath"
)

// A Change says how a figure compares with the baseline's.
type Change string

// The changes.
const (
	Worse     Change = "worse"
	Better    Change = "better"
	Same      Change = "within tolerance"
	Variation Change = "within variation"
	Unjudged  Change = "not judged" // it is not steady enough, or was not chosen
	TooFew    Change = "too few runs"
	Unproven  Change = "needs more runs" // far worse, but the groups overlap
	Unknown   Change = "unknown"
	Lost      Change = "no longer known" // as when it has left cyclictest's histogram
)

const (
	// alpha is the p-value up to which a difference is not put down to chance.
	// It is below benchstat's 0.05, as a gate tests several figures and fails on any.
	alpha = 0.01
	// partsAlpha is stricter, as the parts of a run are more alike than runs are. It takes mostParts to reach it.
	partsAlpha = 0.005
	// fewPartsAlpha is the least that leastParts can reach. Such runs are short, so shortRunFactor guards them too.
	fewPartsAlpha = 0.03
	// leastRuns is the size of the smallest groups for which the U test can reach alpha.
	leastRuns = 5
	// shortRunFactor is how far a machine's latency drifts by itself for seconds on end, which a short run cannot show.
	shortRunFactor = 2
	// unprovenFactor is the growth of a steady figure's median that is never put down to variation.
	// One odd run in a small group keeps the U test from reaching alpha, however large the change.
	unprovenFactor = 3
)

// A test reports whether after, which is beyond the tolerance, is above before by more than chance.
type test func(before, after Figure, tolerance float64) bool

// change compares after with before. A difference must exceed the tolerance, a share, and pass the test.
func change(before, after Figure, tolerance float64, exceeds test) Change {
	direction := Worse
	if after.Value < before.Value {
		direction = Better
		before, after = after, before
	}
	switch {
	case after.Value-before.Value <= max(tolerance*before.Value, before.floor, after.floor):
		return Same
	case exceeds(before, after, tolerance):
		return direction
	}
	return Variation
}

// betweenGroups is the test for repeated runs.
func betweenGroups(before, after Figure, _ float64) bool {
	return above(before.runs, after.runs, alpha)
}

// throughout is the test for single runs: the difference must last through their parts.
func throughout(before, after Figure, tolerance float64) bool {
	if before.parts == nil || after.parts == nil {
		return true
	}
	factor := 1 + tolerance
	if before.short || after.short {
		factor = max(factor, shortRunFactor)
	}
	allowed := make([]float64, len(before.parts))
	for i, part := range before.parts {
		allowed[i] = part * factor
	}
	if min(len(before.parts), len(after.parts)) == mostParts {
		return above(allowed, after.parts, partsAlpha)
	}
	return above(allowed, after.parts, fewPartsAlpha)
}

// suspected is the test for single runs where there is a reason to look: the figure was chosen, or a setting changed.
// The difference need not last, if no part of before comes near it.
func suspected(before, after Figure, tolerance float64) bool {
	return throughout(before, after, tolerance) || after.Value > slices.Max(before.parts)*(1+tolerance)
}

// above reports whether the values of high are above those of low, by benchstat's Mann-Whitney U test.
func above(low, high []float64, mostP float64) bool {
	return median(high) > median(low) && benchmath.AssumeNothing.Compare(sample(low), sample(high)).P <= mostP
}

func median(values []float64) float64 {
	const confidence = 0.95 // of an interval that is not used
	return benchmath.AssumeNothing.Summary(sample(values), confidence).Center
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.Thresholds{CompareAlpha: alpha})
}
