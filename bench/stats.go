package main

import (
	"math"
	"slices"
	"time"
)

// median returns the middle of values, or NaN if there are none.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	s := slices.Sorted(slices.Values(values))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}

// medians returns the median of each figure over the runs.
func medians(runs []figures) figures {
	byName := map[string][]float64{}
	for _, run := range runs {
		for name, v := range run {
			byName[name] = append(byName[name], v)
		}
	}
	f := figures{}
	for name, values := range byName {
		f[name] = median(values)
	}
	return f
}

// totals returns the sum of each named figure over the runs that have it.
func totals(runs []figures, names []string) figures {
	f := figures{}
	for _, run := range runs {
		for name, v := range run {
			if slices.Contains(names, name) {
				f[name] += v
			}
		}
	}
	return f
}

// missedShare returns the fraction of deadlines that a loop with the given period missed, if it made served calls in d.
func missedShare(served int64, d, period time.Duration) float64 {
	return max(0, 1-float64(served)/float64(d/period))
}

// percentiles returns p50, p90 and p99 of values, rounding ranks up. It sorts values, which must not be empty.
func percentiles(values []float64) figures {
	slices.Sort(values)
	at := func(p int) float64 { return values[(len(values)*p+99)/100-1] }
	return figures{"p50": at(50), "p90": at(90), "p99": at(99)}
}
