package cause

import (
	"math"
	"slices"

	"github.com/takt/takt/internal/result"
)

// This file finds out whether spikes recur at a fixed interval, as those caused by a periodic job do.

const (
	// significance is the accepted probability that one search, a call of recurrenceAmong, finds a recurrence in unrelated times. The
	// search divides it by the number of candidate intervals (a Bonferroni correction).
	significance = 1e-4
	// A candidate interval is the time from a burst to one of the next neighbours bursts, divided by a number from 1 to maxDivisor.
	neighbours = 4
	maxDivisor = 3
	// minSpikes is the minimum number of members in a series that counts as a recurrence.
	minSpikes = 4
	// A periodic source of spikes may itself be late by the fraction sourceJitter of its interval, up to maxSourceJitter ns.
	sourceJitter    = 1.0 / 200
	maxSourceJitter = 5e6
)

// FindRecurrence looks for an interval such that many of spikes lie whole multiples of that interval apart. It returns the interval
// and the number of spikes that fit, or nil if it finds none. spikes must be in order of time, and period is the time between
// deadlines, in ns.
//
// It searches the largest spikes first, and then adds smaller ones class by class, because small spikes are mostly noise.
func FindRecurrence(spikes []Spike, period int64) *result.Recurrence {
	latencies := make([]int64, len(spikes))
	for i, s := range spikes {
		latencies[i] = s.Length
	}
	slices.Sort(latencies)
	for i, latency := range slices.Backward(latencies) {
		if i > 0 && latencies[i-1] >= latency/4*3 {
			continue // the next smaller spike is within 25%, so it belongs to the same class
		}
		large := slices.DeleteFunc(slices.Clone(spikes), func(s Spike) bool { return s.Length < latency })
		r := recurrenceAmong(burstStarts(large, period), float64(period))
		if r != nil {
			return r
		}
	}
	return nil
}

// burstStarts returns the start time of each burst of spikes. A spike belongs to the same burst as the previous spike if it begins
// within four periods of that spike's end.
func burstStarts(spikes []Spike, period int64) (times []float64) {
	for i, s := range spikes {
		if i == 0 || float64(s.At-spikes[i-1].At-spikes[i-1].Length) > 4*float64(period) {
			times = append(times, float64(s.At))
		}
	}
	return times
}

// recurrenceAmong searches times, the starts of bursts, for a recurrence. It tries the gaps between nearby times as intervals, and
// returns the significant recurrence with the smallest p-value, or a longer one that fits nearly as well. It returns nil if none is
// significant.
func recurrenceAmong(times []float64, period float64) (best *result.Recurrence) {
	// A candidate is significant if the logarithm of its p-value is below threshold.
	threshold := math.Log(significance / float64(neighbours*maxDivisor*max(len(times), 1)))
	minLogP := threshold
	var found []result.Recurrence
	for i := range times {
		for j := i + 1; j < min(i+1+neighbours, len(times)); j++ {
			for steps := 1; steps <= maxDivisor; steps++ {
				r, logP := extendSeries(times, i, j, steps, period)
				if logP >= threshold || r.Spikes < minSpikes {
					continue
				}
				found = append(found, r)
				if logP < minLogP {
					best = &r
					minLogP = logP
				}
			}
		}
	}
	// A fraction of the true interval fits all the true spikes, and maybe a stray spike too. So prefer a longer interval that fits
	// nearly as many.
	for _, r := range found {
		if r.Interval > best.Interval*3/2 && r.Spikes >= best.Spikes-min(2, best.Spikes/6) {
			best = &r
		}
	}
	return best
}

// A series is a set of times, its members, that lie whole multiples of one interval apart. A step is one such interval.
type series struct {
	first, last float64 // the earliest and the latest member
	steps       float64 // the number of steps from first to last
	gcd         int64   // the greatest common divisor of the gaps between members, in steps
	members     int
	tried       int     // how many times were passed to tryAdd
	logP        float64 // the logarithm of the p-value: the probability that unrelated times would fit as well as the members do
}

// extendSeries starts a series from times[i] and times[j], which it takes to be steps intervals apart, and adds each later and
// earlier time that fits. It returns the resulting recurrence, and the logarithm of its p-value: the probability that as many
// unrelated times would fit.
func extendSeries(times []float64, i, j, steps int, period float64) (r result.Recurrence, logP float64) {
	s := series{first: times[i], last: times[j], steps: float64(steps), gcd: int64(steps), members: 2}
	for _, t := range times[j+1:] {
		if s.tryAdd(t-s.last, period) {
			s.last = t
		}
	}
	for _, t := range slices.Backward(times[:i]) {
		if s.tryAdd(s.first-t, period) {
			s.first = t
		}
	}
	for k := range s.members - 2 { // multiply by the binomial coefficient: the ways to choose the added members among the times tried
		s.logP += math.Log(float64(s.tried-k) / float64(k+1))
	}
	interval := (s.last - s.first) / s.steps * float64(s.gcd)
	return result.Recurrence{Interval: result.Nanos(interval), Spikes: s.members}, s.logP
}

// tryAdd adds a time to the series if the time fits, and reports whether it did. gap is the distance of the time from the nearer end
// of the series. The caller then moves that end.
func (s *series) tryAdd(gap, period float64) bool {
	s.tried++
	interval := (s.last - s.first) / s.steps
	n := math.Round(gap / interval)
	// A spike is seen only at a deadline, and the error in the interval grows with the distance.
	tolerance := (period + min(interval*sourceJitter, maxSourceJitter)) * (1 + n/s.steps)
	tooImprecise := 8*tolerance > interval
	if n == 0 || tooImprecise || math.Abs(gap-n*interval) > tolerance {
		return false
	}
	s.members++
	s.steps += n
	s.logP += math.Log(2 * tolerance / interval)
	for rest := int64(n); rest != 0; {
		s.gcd, rest = rest, s.gcd%rest
	}
	return true
}
