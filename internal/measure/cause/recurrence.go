package cause

import (
	"math"
	"slices"

	"github.com/takt/takt/internal/result"
)

const (
	// falseAlarms is how often chance alone may give a recurrence: once in 10,000 runs.
	falseAlarms = 1e-4
	// A candidate interval is the time from a spike to one of the following spikes, at most neighbours ahead, divided by 1 to maxDivisor.
	neighbours = 4
	maxDivisor = 3
	// minSpikes is the shortest series that counts.
	minSpikes = 4
	// A periodic source may itself be late by a 200th of its interval, and by 5 ms at most.
	sourceJitter    = 1.0 / 200
	maxSourceJitter = 5e6
)

// FindRecurrence takes spikes in order of time, and the period of the deadlines. It looks
// among the largest spikes first, as the small ones are mostly noise. It returns nil if none recur.
func FindRecurrence(spikes []Spike, period int64) *result.Recurrence {
	sizes := make([]int64, len(spikes))
	for i, s := range spikes {
		sizes[i] = s.Late
	}
	slices.Sort(sizes)
	for i, size := range slices.Backward(sizes) {
		if i > 0 && sizes[i-1] >= size/4*3 {
			continue // the next smaller one is of the same class
		}
		large := slices.DeleteFunc(slices.Clone(spikes), func(s Spike) bool { return s.Late < size })
		r := recurrenceAmong(eventTimes(large, period), float64(period))
		if r != nil {
			return r
		}
	}
	return nil
}

// eventTimes returns when each event began. Spikes within four periods of each other are one event.
func eventTimes(spikes []Spike, period int64) (times []float64) {
	for i, s := range spikes {
		if i == 0 || float64(s.At-spikes[i-1].At-spikes[i-1].Late) > 4*float64(period) {
			times = append(times, float64(s.At))
		}
	}
	return times
}

// recurrenceAmong tries the gaps between nearby times as intervals, and returns the recurrence that is least likely to be chance.
func recurrenceAmong(times []float64, period float64) (best *result.Recurrence) {
	threshold := math.Log(falseAlarms / float64(neighbours*maxDivisor*max(len(times), 1)))
	minChance := threshold
	var found []result.Recurrence
	for i := range times {
		for j := i + 1; j < min(i+1+neighbours, len(times)); j++ {
			for steps := 1; steps <= maxDivisor; steps++ {
				r, chance := extendSeries(times, i, j, steps, period)
				if chance >= threshold || r.Spikes < minSpikes {
					continue
				}
				found = append(found, r)
				if chance < minChance {
					best = &r
					minChance = chance
				}
			}
		}
	}
	// A fraction of the true interval fits all the true spikes, and maybe a stray spike too. So prefer a longer interval that fits nearly as
	// many.
	for _, r := range found {
		if r.Interval > best.Interval*3/2 && r.Spikes >= best.Spikes-min(2, best.Spikes/6) {
			best = &r
		}
	}
	return best
}

// A series is a sequence of times that lie whole steps of one interval apart.
type series struct {
	first, last float64
	steps       float64 // from first to last
	common      int64   // the greatest common divisor of the gaps, in steps
	members     int
	tried       int
	chance      float64 // the logarithm of the chance that unrelated times would fit as the members did
}

// extendSeries extends a series in which times i and j lie steps intervals apart. It returns
// the logarithm of the chance that as many unrelated times would fit it.
func extendSeries(times []float64, i, j, steps int, period float64) (r result.Recurrence, chance float64) {
	s := series{first: times[i], last: times[j], steps: float64(steps), common: int64(steps), members: 2}
	for _, t := range times[j+1:] {
		if s.fits(t-s.last, period) {
			s.last = t
		}
	}
	for _, t := range slices.Backward(times[:i]) {
		if s.fits(s.first-t, period) {
			s.first = t
		}
	}
	for k := range s.members - 2 { // the ways to choose those that fit
		s.chance += math.Log(float64(s.tried-k) / float64(k+1))
	}
	interval := (s.last - s.first) / s.steps * float64(s.common)
	return result.Recurrence{Interval: result.Nanos(interval), Spikes: s.members}, s.chance
}

// fits reports whether a time belongs to the series, and counts the time if so. gap is its distance from the nearer end of the series.
func (s *series) fits(gap, period float64) bool {
	s.tried++
	interval := (s.last - s.first) / s.steps
	n := math.Round(gap / interval)
	// A spike is seen only at a deadline, and the error in the interval grows with the distance.
	tolerance := (period + min(interval*sourceJitter, maxSourceJitter)) * (1 + n/s.steps)
	tooVague := 8*tolerance > interval
	if n == 0 || tooVague || math.Abs(gap-n*interval) > tolerance {
		return false
	}
	s.members++
	s.steps += n
	s.chance += math.Log(2 * tolerance / interval)
	for rest := int64(n); rest != 0; {
		s.common, rest = rest, s.common%rest
	}
	return true
}
