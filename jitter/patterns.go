package jitter

import (
	"cmp"
	"slices"
	"time"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/method"
)

// findPatterns marks the spikes that recur, and those that hit every CPU at once.
func (r *Result) findPatterns() {
	threads := r.Threads
	onSeveralCPUs := len(threads) > 1 && threads[0].CPU != threads[1].CPU && r.Setup.Method != Watch
	for i := range threads {
		t := &threads[i]
		var times []cause.Spike
		for j := range t.Spikes {
			s := &t.Spikes[j]
			s.AllCPUs = onSeveralCPUs && hitEveryThread(*s, threads)
			times = append(times, cause.Spike{At: int64(s.At), Late: int64(s.Latency)})
		}
		found := cause.FindRecurrence(times, int64(t.spacing(r.Duration)))
		if found != nil {
			t.Recurrence = &Recurrence{Interval: Nanos(found.Interval), Spikes: found.Spikes}
		}
	}
}

// spacing returns the usual time between two of a thread's chances to be late, in a run of some length.
func (t *Thread) spacing(length Nanos) time.Duration {
	switch {
	case t.Polling != nil:
		return method.PollPeriod
	case t.isOffGrid():
		return max(length.Duration()/time.Duration(max(t.Cycles, 1)), 1)
	}
	return t.Rate.Offset(1)
}

// busiest returns the thread with the most cycles.
func (r *Result) busiest() *Thread {
	return new(slices.MaxFunc(r.Threads, func(a, b Thread) int { return cmp.Compare(a.Cycles, b.Cycles) }))
}

// hitEveryThread reports whether each thread has a spike that overlaps s, and is at least a quarter as long.
func hitEveryThread(s Spike, threads []Thread) bool {
	coincides := func(other Spike) bool {
		return other.At < s.At+s.Latency && s.At < other.At+other.Latency && other.Latency >= s.Latency/4
	}
	for i := range threads {
		if !slices.ContainsFunc(threads[i].Spikes, coincides) {
			return false
		}
	}
	return true
}
