package jitter

import (
	"cmp"

	"github.com/takt/takt/internal/measure/watch"
	"github.com/takt/takt/rt"
)

// Watched holds what only the method [Watch] finds out about a thread.
type Watched struct {
	// PID and TID are 0 for a row that is shared. Past the 128th, threads share a row by name.
	PID     int   `json:"pid,omitempty"`
	TID     int   `json:"tid,omitempty"`
	Threads Count `json:"threads"` // in the row

	// SlackLost is how much of all its wake-ups' lateness passed within its timer slack, before the timer expired.
	SlackLost Nanos `json:"slack_lost_ns"`
	// Sleep is set if the thread sleeps for a fixed time in each cycle, and so drifts. Lag is how much longer its mean cycle is.
	Sleep Nanos `json:"sleep_ns,omitempty"`
	Lag   Nanos `json:"lag_ns,omitempty"`
	// Deferred counts the cycles whose timer expired in one of the kernel's threads, as most do under PREEMPT_RT.
	Deferred Count `json:"deferred,omitempty"`
	// These count its page faults between cycles, after the first few.
	MinorFaults Count `json:"minor_faults"`
	MajorFaults Count `json:"major_faults"`
}

// Lateness returns the distribution that a plain limit judges in a run of takt's: Latency, or Wake for a watched thread without a grid.
func (t *Thread) Lateness() *Distribution {
	if t.isOffGrid() {
		return &t.Wake
	}
	return &t.Latency
}

func (t *Thread) isOffGrid() bool { return t.Watched != nil && t.Rate.N == 0 }

// setWatched adds what only a watched thread has to its figures. Without a grid, it takes away those that need one.
func (t *Thread) setWatched(traits *watch.Traits, s rt.Settings) {
	t.Watched = &Watched{
		PID:         traits.PID,
		TID:         s.TID,
		Threads:     Count(traits.Threads),
		SlackLost:   Nanos(traits.SlackLost),
		Sleep:       Nanos(traits.Sleep),
		Lag:         Nanos(traits.Lag),
		Deferred:    Count(traits.Deferred),
		MinorFaults: ifKnown(Count(traits.Minor)),
		MajorFaults: ifKnown(Count(traits.Major)),
	}
	t.Policy = cmp.Or(t.Policy, "unknown")
	t.Slice = Unknown
	if !t.isOffGrid() {
		return
	}
	t.Latency = unknownDistribution(Unknown)
	t.Missed = Unknown
	t.Overruns = Unknown
	t.Work = nil
	t.Finish = nil
	t.forgetDrift()
}

func (w *Watched) plausible() bool {
	return w == nil || (w.PID >= 0 && w.TID >= 0 && plausible(w.SlackLost, w.Sleep, w.Lag) &&
		plausible(w.Threads, w.Deferred, w.MinorFaults, w.MajorFaults))
}
