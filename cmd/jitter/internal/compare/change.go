package compare

import (
	"fmt"
	"slices"
	"time"
)

// A changeKind says how a figure compares with the baseline's.
type changeKind string

// The changes.
const (
	changeWorse     changeKind = "worse"
	changeUnproven  changeKind = "needs more runs"
	changeVariation changeKind = "within variation" // over the tolerance, but not beyond chance
	changeSame      changeKind = "within tolerance"
	changeBetter    changeKind = "better"
	changeUnjudged  changeKind = "not judged"      // the baseline lacks it, other figures were chosen, or a group is too small
	changeLost      changeKind = "no longer known" // as when it has left cyclictest's histogram
)

// grossFactors holds, for each of kindNames, the rise that is gross. Equal runs on a noisy virtual machine stay below it.
var grossFactors = [len(kindNames)]float64{2, 2.5, 4, 4, 4}

const (
	// minRuns is the size of the smallest groups for which the U test can reach alpha.
	minRuns = 5
	// maxChanceStall is the longest stall that may be put down to chance. A host's stalls are mostly of 10 or 20 ms.
	maxChanceStall = float64(30 * time.Millisecond)
)

// A rule says how much a figure may rise. "Beyond chance" means that a statistical test confirms the rise,
// and a "gross" rise is one by at least the figure's entry in grossFactors.
type rule struct {
	tolerance  float64 // a share of the baseline's value
	chosen     bool    // the user named the figure, so between single runs even one stall is not put down to chance
	newCulprit bool    // the later run has a culprit that keeps recurring, and that the baseline almost or wholly lacks
}

// judge compares two known figures. No figure passes that is over the tolerance beyond chance. Between groups that is worse.
// Between single runs it needs more runs, since machines drift, unless the rise is gross or has a new culprit.
//
// If the two values alone do not show the rise, judge also returns a phrase that does.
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
	case change != changeUnproven && change != changeWorse && r.grossButForOneRun(before, after):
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

// overTolerance reports whether to, a value of after, is over the tolerance above from, a value of before.
func (r rule) overTolerance(before, after figure, from, to float64) bool {
	return to-from > max(r.tolerance*from, before.noiseFloor, after.noiseFloor)
}

// higher reports whether after is over the tolerance, and beyond chance, above the baseline multiplied by factor.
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

// grossRise judges a gross rise that is in too few samples for the U test. It is put down to chance only if it lasts
// for a moment. If there is no such rise, detail is empty.
func (r rule) grossRise(before, after figure) (change changeKind, detail string) {
	partThreshold := r.grossAbove(before, before.secondWorstPart())
	runThreshold := r.grossAbove(before, slices.Max(before.runValues()))
	runs := after.runs()
	lasting := 0 // the runs in which it lasts
	for _, run := range runs {
		high := countAbove(run.parts, partThreshold)
		inAThird := high > 0 && 3*high >= len(run.parts)
		switch {
		case inAThird && run.Value > runThreshold && after.members == nil && r.newCulprit:
			return changeWorse, fromTo(before.kind, before.Value, after.Value)
		case inAThird:
			detail = fmt.Sprintf("over %s in %d of the %d parts of a run", valueCell(before.kind, partThreshold), high, len(run.parts))
			lasting++
		case run.Value > runThreshold && before.kind <= p99: // so for 1% of the run, or more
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
	longStall := grossRuns > 0 && before.kind == maximum && worst > maxChanceStall
	if 3*lasting >= len(runs) || inMostRuns || forHalfARun || longStall {
		return changeUnproven, detail
	}
	return changeVariation, detail
}

// grossButForOneRun reports whether the median of a group is grossly higher, and each of its runs is above all but one of the baseline's.
// One noisy run is enough to keep the U test from reaching alpha.
func (r rule) grossButForOneRun(before, after figure) bool {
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
