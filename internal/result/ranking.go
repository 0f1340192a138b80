package result

// A Ranking totals, by culprit, every spike of a run that was later than Threshold.
type Ranking struct {
	Threshold Nanos     `json:"threshold_ns"`
	Culprits  []Culprit `json:"culprits"` // in order of time lost, highest first
	// Wider ranks all the spikes over 100 µs, if a limit has set Threshold higher. So a generous limit hides no culprit from a comparison.
	Wider *Ranking `json:"wider,omitempty"`
}

// First returns the culprit that cost the most time, and the threshold of its spikes. If no spike passed
// Threshold, it looks in Wider. The culprit is nil if there is none, or if r is nil.
func (r *Ranking) First() (first *Culprit, threshold Nanos) {
	switch {
	case r == nil:
		return nil, Unknown
	case len(r.Culprits) > 0:
		return &r.Culprits[0], r.Threshold
	case r.Wider != nil:
		return r.Wider.First()
	}
	return nil, r.Threshold
}

// A Culprit totals the spikes that have the same cause and, where it is known, the same task, interrupt or limit behind them.
type Culprit struct {
	Cause    Cause  `json:"cause"`
	Name     string `json:"name,omitempty"`     // the task, interrupt or limit; empty if the cause has none, or none is known
	PID      int    `json:"pid,omitempty"`      // left out if several processes had that name
	Function string `json:"function,omitempty"` // where in the kernel the task was in its worst spike; see Part.Function
	Priority int    `json:"priority,omitempty"` // a real-time task's highest priority; 100 under SCHED_DEADLINE
	Summary  string `json:"summary,omitempty"`  // the Spike.Summary of the worst spike
	Spikes   Count  `json:"spikes"`             // the number of spikes
	Worst    Nanos  `json:"worst_ns"`           // the latency of the worst spike
	Lost     Nanos  `json:"lost_ns"`            // the sum of the spikes' latencies
	Beat     Nanos  `json:"beat_ns,omitempty"`  // the interval at which the spikes recur; 0 if they do not
	Span     Nanos  `json:"span_ns,omitempty"`  // the time from the first spike to the last
}
