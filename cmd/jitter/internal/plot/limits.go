package plot

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

// LimitsOn returns the limits on the named distribution.
func LimitsOn(all []jitter.Limit, distribution string) []jitter.Limit {
	return slices.DeleteFunc(slices.Clone(all), func(l jitter.Limit) bool {
		on, _ := l.Bound()
		return on != distribution
	})
}

// onMaximum returns the limits on a maximum.
func onMaximum(all []jitter.Limit) []jitter.Limit {
	return slices.DeleteFunc(slices.Clone(all), func(l jitter.Limit) bool { return l.Percentile() != 100 })
}

// sortedByBound returns the limits in the order of their bounds.
func sortedByBound(all []jitter.Limit) []jitter.Limit {
	return slices.SortedStableFunc(slices.Values(all), func(a, b jitter.Limit) int { return cmp.Compare(bound(a), bound(b)) })
}

// bound returns the duration that l allows, in nanoseconds.
func bound(l jitter.Limit) float64 {
	_, d := l.Bound()
	return float64(d)
}

// widenToLimits returns the range from lo to hi nanoseconds, widened to include the bounds of limits. It skips a limit so far
// outside the range that the data would become too narrow to read.
func widenToLimits(lo, hi float64, limits []jitter.Limit) (from, to float64) {
	const maxFactor = 100 // how many times below lo or above hi a limit may lie
	from, to = lo, hi
	for _, l := range limits {
		v := bound(l)
		if v >= lo/maxFactor && v <= hi*maxFactor {
			from = min(from, v)
			to = max(to, v)
		}
	}
	return from, to
}

// ownLimits returns the limits in all that apply to s.Thread, or all of them if s.Thread is nil.
func (s Series) ownLimits(all []jitter.Limit) []jitter.Limit {
	return slices.DeleteFunc(slices.Clone(all), func(l jitter.Limit) bool { return s.Thread != nil && !result.AppliesTo(l, s.Thread) })
}
