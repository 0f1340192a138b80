package compare

import (
	"fmt"
	"slices"
	"time"
)

// A changeKind says how a [figure] compares with the same figure of the baseline, which is the first run given.
type changeKind string

// The changes.
const (
	changeWorse     changeKind = "worse"            // a regression
	changeUnproven  changeKind = "needs more runs"  // a rise that may be a regression, or noise, or drift of the machine
	changeVariation changeKind = "within variation" // the difference exceeds the tolerance, but is not statistically significant
	changeSame      changeKind = "within tolerance"
	changeBetter    changeKind = "better"
	changeUnjudged  changeKind = "not judged"      // the baseline lacks the figure, the user chose others, or a group is too small
	changeMissing   changeKind = "no longer known" // only the baseline has the figure, as when it overflows cyclictest's histogram
)

// grossFactors holds, for each of kindNames, the factor from which a rise is gross: too large to be normal variation. Identical
// runs on a noisy virtual machine differ by less.
var grossFactors = [len(kindNames)]float64{2, 2.5, 4, 4, 4}

const (
	// minRuns is the smallest number of runs in each group with which the Mann-Whitney U test can give a p-value below alpha.
	minRuns = 5
	// maxRandomStall is the longest stall, in nanoseconds, that may be treated as random noise. A virtual machine's host mostly
	// stalls it for 10 or 20 ms.
	maxRandomStall = float64(30 * time.Millisecond)
)

// A rule says how much a figure may rise. A rise is "significant" if a statistical test confirms it, and "gross" if the figure
// grows by at least its factor in grossFactors.
type rule struct {
	tolerance  float64 // the rise that is allowed, as a fraction of the baseline's value
	chosen     bool    // the user named the figure, so between single runs even one stall counts as a real rise
	newCulprit bool    // the later run has a recurring culprit that is rare or absent in the baseline
}

// judge compares the figure after with the baseline's figure, before. Both must be known. A significant rise that exceeds the
// tolerance never passes. Between groups of repeated runs, such a rise is changeWorse. Between single runs it is changeUnproven,
// since machines drift, unless the rise is gross or the later run has a new culprit.
//
// If the two values alone do not show the rise, detail is a phrase that describes it.
func (r rule) judge(before, after figure) (change changeKind, detail string) {
	if r.higher(before, after, 1) {
		change = changeUnproven
		if after.members != nil || r.newCulprit || r.higher(before, after, r.grossFactor(before)/(1+r.tolerance)) {
			change = changeWorse
		}
		if !r.overTolerance(before, after, before.Value, after.Value) {
			detail = fmt.Sprintf("in a typical part of the run, %s", fromTo(before.kind, median(before.parts), median(after.parts)))
		}
		return change, detail
	}
	change, detail = r.grossRise(before, after)
	switch {
	case change != changeUnproven && change != changeWorse && r.grossExceptOneRun(before, after):
		return changeUnproven, ""
	case detail != "":
		return change, detail
	case r.overTolerance(after, before, after.Value, before.Value) && r.higher(after, before, 1):
		return changeBetter, ""
	case r.overTolerance(before, after, before.Value, after.Value) || r.overTolerance(after, before, after.Value, before.Value):
		return changeVariation, ""
	}
	return changeSame, ""
}

// overTolerance reports whether to exceeds from by more than the tolerance, and by more than the noise floors of before and after.
// from is a value of before, and to is a value of after.
func (r rule) overTolerance(before, after figure, from, to float64) bool {
	return to-from > max(r.tolerance*from, before.noiseFloor, after.noiseFloor)
}

// higher reports whether after exceeds before multiplied by factor, both significantly and by more than the tolerance.
func (r rule) higher(before, after figure, factor float64) bool {
	scale := func(value float64) float64 {
		if factor > 1 {
			value = max(value, before.minGrossBase)
		}
		return value * factor
	}
	over := func(from, to float64) bool { return r.overTolerance(before, after, scale(from), to) }
	low, high := before.samples(), after.samples()
	switch {
	case r.chosen && after.members == nil && over(max(before.Value, slices.Max(low)), after.Value):
		return true
	case after.members == nil && (before.parts == nil || after.parts == nil):
		return over(before.high, after.low)
	}
	scaled := make([]float64, len(low))
	for i, value := range low {
		scaled[i] = scale(value)
	}
	return (over(before.Value, after.Value) || over(median(low), median(high))) && significantlyAbove(scaled, high)
}

func (r rule) grossFactor(f figure) float64 { return max(grossFactors[f.kind], 1+r.tolerance) }

// grossAbove returns the threshold above which a rise is gross. value is one of the values of before.
func (r rule) grossAbove(before figure, value float64) float64 {
	return max(value, before.minGrossBase)*r.grossFactor(before) + before.noiseFloor
}

// grossRise judges a gross rise from before to after that shows in too few samples for the U test. The rise counts as normal
// variation only if it is brief. If there is no gross rise, detail is empty.
func (r rule) grossRise(before, after figure) (change changeKind, detail string) {
	partThreshold := r.grossAbove(before, before.secondWorstPart())
	runThreshold := r.grossAbove(before, slices.Max(before.runValues()))
	runs := after.runs()
	lasting := 0 // the number of runs in which the rise is more than brief
	for _, run := range runs {
		high := countAbove(run.parts, partThreshold)
		inAThird := high > 0 && 3*high >= len(run.parts)
		switch {
		case inAThird && run.Value > runThreshold && after.members == nil && r.newCulprit:
			return changeWorse, fromTo(before.kind, before.Value, after.Value)
		case inAThird:
			detail = fmt.Sprintf("over %s in %d of the %d parts of a run", valueCell(before.kind, partThreshold), high, len(run.parts))
			lasting++
		case run.Value > runThreshold && before.kind <= p99: // the rise covers at least 1% of the run
			lasting++
		}
	}
	worst := slices.Max(after.runValues())
	grossRuns := countAbove(after.runValues(), runThreshold)
	switch {
	case grossRuns > 0 && after.members == nil:
		detail = fromTo(before.kind, before.Value, after.Value)
	case grossRuns > 0:
		detail = fmt.Sprintf("up to %s, in %d of %d runs", valueCell(before.kind, worst), grossRuns, len(runs))
	}
	inMostRuns := after.members != nil && 2*grossRuns > len(runs)
	forHalfARun := grossRuns > 0 && before.kind == p50
	longStall := grossRuns > 0 && before.kind == maximum && worst > maxRandomStall
	if 3*lasting >= len(runs) || inMostRuns || forHalfARun || longStall {
		return changeUnproven, detail
	}
	return changeVariation, detail
}

// grossExceptOneRun reports whether the median of the group after is grossly higher than that of before, and at most one run of
// before is above the lowest run of after. This case is tested separately because one noisy run can keep the U test from reaching
// alpha.
func (r rule) grossExceptOneRun(before, after figure) bool {
	if after.members == nil || after.Value <= r.grossAbove(before, before.Value) {
		return false
	}
	return countAbove(before.runValues(), slices.Min(after.runValues())) <= 1
}

func fromTo(kind int, from, to float64) string {
	return valueCell(kind, from) + " to " + valueCell(kind, to)
}

func countAbove(values []float64, threshold float64) (n int) {
	for _, value := range values {
		if value > threshold {
			n++
		}
	}
	return n
}
