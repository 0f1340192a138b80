package jitter

import (
	"cmp"
	"slices"

	"github.com/takt/takt/jitter/internal/cause"
)

// A Spike is one of the worst cycles.
type Spike struct {
	At       Nanos    `json:"at_ns"` // its oldest unserved deadline, from the start of the run
	Latency  Nanos    `json:"latency_ns"`
	Cause    Cause    `json:"cause"`
	Culprit  string   `json:"culprit,omitempty"` // the task or interrupt, where it can be known
	Evidence []string `json:"evidence,omitempty"`
	AllCPUs  bool     `json:"all_cpus,omitempty"` // every thread had a spike then
}

// A Cause is the kind of thing that made a cycle late.
type Cause string

// The causes of a [Spike].
const (
	CausePreempted  = Cause(cause.Preempted) // the thread was runnable, but another task had the CPU
	CauseThrottled  = Cause(cause.Throttled)
	CausePageFault  = Cause(cause.PageFault)
	CauseInterrupts = Cause(cause.Interrupts)
	CauseSteal      = Cause(cause.Steal) // the hypervisor had the CPU
	CauseSMI        = Cause(cause.SMI)
	CauseRuntime    = Cause(cause.Runtime) // Go's own
	CauseUnknown    = Cause(cause.Unknown)
)

// A Recurrence says that some of a thread's spikes lie whole multiples of an interval apart.
type Recurrence struct {
	Interval Nanos `json:"interval_ns"`
	Spikes   int   `json:"spikes"`
}

// spikesOf returns the kept cycles that stand out, by time: the worst, and those over twice the median.
func spikesOf(log *cause.Log, median Nanos) []Spike {
	spikes := []Spike{}
	for i, kept := range log.Worst() {
		if i > 0 && Nanos(kept.Late/2) < median {
			break
		}
		why := cause.Explain(kept)
		s := Spike{At: Nanos(kept.At), Latency: Nanos(kept.Late), Cause: Cause(why.Cause), Culprit: why.Culprit}
		for _, finding := range why.Findings {
			s.Evidence = append(s.Evidence, finding.String())
		}
		spikes = append(spikes, s)
	}
	slices.SortFunc(spikes, func(a, b Spike) int { return cmp.Compare(a.At, b.At) })
	return spikes
}

// findPatterns marks the spikes that recur, and those that hit every CPU at once.
func findPatterns(threads []Thread) {
	onSeveralCPUs := len(threads) > 1 && threads[0].CPU != threads[1].CPU
	for i := range threads {
		t := &threads[i]
		var times []cause.Spike
		for j := range t.Spikes {
			s := &t.Spikes[j]
			s.AllCPUs = onSeveralCPUs && hitEveryThread(*s, threads)
			times = append(times, cause.Spike{At: int64(s.At), Late: int64(s.Latency)})
		}
		r := cause.FindRecurrence(times, int64(t.Rate.Offset(1)))
		if r != nil {
			t.Recurrence = &Recurrence{Interval: Nanos(r.Interval), Spikes: r.Spikes}
		}
	}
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
