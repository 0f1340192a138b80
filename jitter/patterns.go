package jitter

import (
	"math"
	"slices"
)

// findPatterns marks the spikes that recur, and those that hit every CPU at once.
func findPatterns(threads []Thread) {
	apart := len(threads) > 1 && threads[0].CPU != threads[1].CPU
	for i := range threads {
		t := &threads[i]
		period := Nanos(t.Rate.Offset(1))
		t.Recurrence = recurrence(t.Spikes, float64(period))
		for j := range t.Spikes {
			s := &t.Spikes[j]
			s.AllCPUs = apart && !slices.ContainsFunc(threads, func(other Thread) bool {
				return !slices.ContainsFunc(other.Spikes, func(o Spike) bool {
					return o.At < s.At+s.Latency && s.At < o.At+o.Latency && o.Latency >= s.Latency/4
				})
			})
		}
	}
}

// recurrence looks among the largest spikes first, as the small ones are mostly noise.
func recurrence(spikes []Spike, period float64) *Recurrence {
	sizes := make([]Nanos, len(spikes))
	for i, s := range spikes {
		sizes[i] = s.Latency
	}
	slices.Sort(sizes)
	for i, size := range slices.Backward(sizes) {
		if i == 0 || sizes[i-1] < size/4*3 {
			if r := recurrenceAmong(slices.DeleteFunc(slices.Clone(spikes), func(s Spike) bool { return s.Latency < size }), period); r != nil {
				return r
			}
		}
	}
	return nil
}

// recurrenceAmong tries the gaps between nearby spikes as intervals, and returns the one
// that chance explains least, if chance would give it less than once in 10,000 runs.
func recurrenceAmong(spikes []Spike, period float64) (best *Recurrence) {
	var times []float64
	for i, s := range spikes {
		if i == 0 || float64(s.At-spikes[i-1].At-spikes[i-1].Latency) > 4*period { // else it is the same event
			times = append(times, float64(s.At))
		}
	}
	const reach, parts = 4, 3
	threshold := math.Log(1e-4 / float64(reach*parts*max(len(times), 1)))
	least, found := threshold, []Recurrence{}
	for i := range times {
		for j := i + 1; j < min(i+1+reach, len(times)); j++ {
			for steps := 1; steps <= parts; steps++ {
				if r, chance := follow(times, i, j, float64(steps), period); chance < threshold && r.Spikes >= 4 {
					if found = append(found, r); chance < least {
						best, least = &r, chance
					}
				}
			}
		}
	}
	// A fraction of the true interval fits all of its spikes, and a stray one besides.
	for _, r := range found {
		if r.Interval > best.Interval*3/2 && r.Spikes >= best.Spikes-min(2, best.Spikes/6) {
			best = &r
		}
	}
	return best
}

// follow extends a series in which times i and j lie so many steps apart. It returns
// the logarithm of the chance that as many unrelated times would fit it.
func follow(times []float64, i, j int, steps, period float64) (r Recurrence, chance float64) {
	first, last, common, tried := times[i], times[j], int64(steps), 0.0
	r.Spikes = 2
	try := func(gap float64) bool {
		interval := (last - first) / steps
		n := math.Round(gap / interval)
		// A spike is seen at a deadline, and its source may be a little late too.
		tolerance := (period + min(interval/200, 5e6)) * (1 + n/steps)
		if tried++; n == 0 || 8*tolerance > interval || math.Abs(gap-n*interval) > tolerance {
			return false
		}
		r.Spikes, steps, chance = r.Spikes+1, steps+n, chance+math.Log(2*tolerance/interval)
		for rest := int64(n); rest != 0; {
			common, rest = rest, common%rest
		}
		return true
	}
	for _, t := range times[j+1:] {
		if try(t - last) {
			last = t
		}
	}
	for _, t := range slices.Backward(times[:i]) {
		if try(first - t) {
			first = t
		}
	}
	for k := range r.Spikes - 2 { // the ways to choose those that fit
		chance += math.Log((tried - float64(k)) / float64(k+1))
	}
	r.Interval = Nanos((last - first) / steps * float64(common))
	return r, chance
}
