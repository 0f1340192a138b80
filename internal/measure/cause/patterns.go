package cause

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/result"
)

// PollPeriod is the nominal period of a polling thread, which has no real period. It sets the size of the thread's ring of samples,
// and bounds the precision of a recurrence interval.
const PollPeriod = 20 * time.Microsecond

// FindPatterns sets the Recurrence of each thread of r, and sets AllCPUs in the spikes that hit every CPU at once.
func FindPatterns(r *result.Result) {
	threads := r.Threads
	onSeveralCPUs := len(threads) > 1 && threads[0].CPU != threads[1].CPU && !r.Sampling.Watched
	for i := range threads {
		t := &threads[i]
		var spikes []Spike
		for j := range t.Spikes {
			s := &t.Spikes[j]
			s.AllCPUs = onSeveralCPUs && hitEveryThread(*s, threads)
			spikes = append(spikes, Spike{At: int64(s.At), Length: int64(s.Latency)})
		}
		t.Recurrence = FindRecurrence(spikes, int64(CycleInterval(t, r.Duration)))
	}
}

// CycleInterval returns the typical time between two cycles of t, in a run that has lasted length. That is the period of t, or PollPeriod
// if t polls, or the mean interval if t is a watched thread without a rate.
func CycleInterval(t *result.Thread, length result.Nanos) time.Duration {
	switch {
	case t.Polling != nil:
		return PollPeriod
	case t.Watched != nil && t.Rate.N == 0:
		return max(length.Duration()/time.Duration(max(t.Cycles, 1)), 1)
	}
	return t.Rate.Offset(1)
}

// hitEveryThread reports whether each thread has a spike that overlaps s, and is at least a quarter as long.
func hitEveryThread(s result.Spike, threads []result.Thread) bool {
	coincides := func(other result.Spike) bool {
		return other.At < s.At+s.Latency && s.At < other.At+other.Latency && other.Latency >= s.Latency/4
	}
	for i := range threads {
		if !slices.ContainsFunc(threads[i].Spikes, coincides) {
			return false
		}
	}
	return true
}
