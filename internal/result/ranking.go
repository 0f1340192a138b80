package result

// A Ranking sums up, by culprit, every spike of a run that was later than Threshold.
type Ranking struct {
	Threshold Nanos     `json:"threshold_ns"`
	Culprits  []Culprit `json:"culprits"` // the one that cost the most time first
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

// A Culprit is what some of a run's spikes have in common.
type Culprit struct {
	Cause    Cause  `json:"cause"`
	Name     string `json:"name,omitempty"`     // empty where the cause has no culprit, or none is known
	PID      int    `json:"pid,omitempty"`      // left out if several processes had that name
	Function string `json:"function,omitempty"` // as in Part, of its worst spike
	Priority int    `json:"priority,omitempty"` // the highest, of a real-time task; 100 under SCHED_DEADLINE
	Summary  string `json:"summary,omitempty"`  // as in Spike, of its worst
	Spikes   Count  `json:"spikes"`
	Worst    Nanos  `json:"worst_ns"`
	Lost     Nanos  `json:"lost_ns"`           // the sum of its spikes' latencies
	Beat     Nanos  `json:"beat_ns,omitempty"` // the interval at which it recurs, if it does
	Span     Nanos  `json:"span_ns,omitempty"` // from its first spike to its last
}
