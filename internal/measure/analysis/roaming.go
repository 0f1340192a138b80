package analysis

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
)

// This file explains the spikes of a watched program, whose threads share CPUs and move between them.

// These bound the work of one round, so that a flood of spikes cannot make the reading fall behind.
const (
	// replayBudget is how many events are replayed for each nanosecond of the round. The spikes that are left, the
	// least ones, are ranked without a culprit.
	replayBudget = 300e-6
	// spikeCost is what a spike costs beside its events, in events.
	spikeCost = 20
	// scenesPerRound is for how many spikes a scene is taken. One stall can hit every thread.
	scenesPerRound = 2
)

// A Roamer is what the replay must know of the thread that had a spike.
type Roamer struct {
	TID      int32 // as the events number it
	Priority int   // real-time; 0 for an ordinary thread
	Quota    *machine.QuotaMonitor
}

// roaming holds the spikes of one round, and keeps its memory for the next.
type roaming struct {
	spikes []roamingSpike
	legs   []roamingLeg
	order  []*roamingSpike // the worst first
	queue  []*roamingLeg   // to be replayed, by CPU and time
	parts  []cause.Part    // of all those
	joined []cause.Part    // of one spike

	skipped int64 // the ranked spikes of the whole run that were not replayed
}

type roamingSpike struct {
	cause.Spike
	Roamer
	thread           *Thread
	first, last      int // of its legs; last is one too far
	replayed, filmed bool
}

type roamingLeg struct {
	cause.Leg
	spike       *roamingSpike
	first, last int // of its parts
}

// ConsiderRoaming takes a spike that the thread wants, with legs that cover it. Call ExplainRoaming after the last of a round.
func (t *Thread) ConsiderRoaming(s *cause.Spike, who Roamer, legs []cause.Leg) {
	r := &t.analysis.roaming
	r.spikes = append(r.spikes, roamingSpike{Spike: *s, Roamer: who, thread: t, first: len(r.legs), last: len(r.legs) + len(legs)})
	for _, leg := range legs {
		r.legs = append(r.legs, roamingLeg{Leg: leg})
	}
}

// ExplainRoaming does for the spikes of all threads what [Thread.Explain] does for those of one.
// The program has run on those CPUs. The round was so long, and had so many events.
func (a *Analysis) ExplainRoaming(cpus []int, length int64, events int) {
	r := &a.roaming
	if len(r.spikes) == 0 {
		return
	}
	budget := replayBudget * float64(length)
	if a.record == nil {
		budget = -1
	}
	r.choose(budget, float64(events)/float64(max(length, 1))/float64(max(len(cpus), 1)))
	r.parts = r.parts[:0]
	for rest := r.queue; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].CPU == rest[0].CPU {
			count++
		}
		a.replayLegs(rest[:count])
		rest = rest[count:]
	}
	wall := wallOffset()
	var visited []int
	for i := range r.spikes {
		s := &r.spikes[i]
		s.Wall = s.Due + wall
		visited = visited[:0]
		if s.replayed {
			r.join(s)
		} else if s.Late > a.threshold {
			r.skipped++
		}
		if s.filmed {
			visited = r.appendCPUs(visited, s)
		}
		s.thread.keep(&s.Spike, visited)
	}
	a.takeScenes(cpus)
	r.spikes = r.spikes[:0]
	r.legs = r.legs[:0]
}

// choose queues the legs of the worst spikes, as far as a budget of events goes. A CPU has so many in a nanosecond.
func (r *roaming) choose(budget, eventRate float64) {
	r.order = r.order[:0]
	for i := range r.spikes {
		r.order = append(r.order, &r.spikes[i])
	}
	slices.SortFunc(r.order, func(a, b *roamingSpike) int { return cmp.Compare(b.Late, a.Late) })
	r.queue = r.queue[:0]
	spent := 0.0
	for rank, s := range r.order {
		if spent > budget {
			break
		}
		spent += spikeCost + float64(s.Late)*eventRate
		s.replayed = true
		s.filmed = rank < scenesPerRound
		s.OutOfQuota = s.Priority == 0 && outOfQuota(&s.Spike, s.Quota, r.order[0].Late)
		for i := s.first; i < s.last; i++ {
			r.legs[i].spike = s
			r.queue = append(r.queue, &r.legs[i])
		}
	}
	slices.SortFunc(r.queue, func(a, b *roamingLeg) int { return cmp.Or(cmp.Compare(a.CPU, b.CPU), cmp.Compare(a.From, b.From)) })
}

// replayLegs finds the parts of legs on one CPU, which are in order of time, from one reading of its record.
func (a *Analysis) replayLegs(legs []*roamingLeg) {
	r := &a.roaming
	a.spans = a.spans[:0]
	for _, leg := range legs {
		last := len(a.spans) - 1
		if last >= 0 && leg.From <= a.spans[last].To {
			a.spans[last].To = max(a.spans[last].To, leg.To)
		} else {
			a.spans = append(a.spans, trace.Span{From: leg.From, To: leg.To})
		}
	}
	events, since := a.record.ReadTasks(a.record.Index(legs[0].CPU), a.spans...)
	for _, leg := range legs {
		s := leg.spike
		thread := a.common
		thread.TID = s.TID
		thread.Priority = s.Priority
		leg.first = len(r.parts)
		if since >= leg.To {
			r.parts = append(r.parts, cause.Unrecorded(leg.Leg))
		} else {
			r.parts = append(r.parts, a.replay.LegParts(thread, &s.Spike, leg.Leg, events, since)...)
		}
		leg.last = len(r.parts)
		if since > leg.From {
			s.Overwritten = max(s.Overwritten, min(since, leg.To)-s.Due)
		}
	}
}

// join gives a spike the parts of its legs, until the next call.
func (r *roaming) join(s *roamingSpike) {
	r.joined = r.joined[:0]
	for _, leg := range r.legs[s.first:s.last] {
		r.joined = cause.JoinParts(r.joined, r.parts[leg.first:leg.last])
	}
	s.Parts = r.joined
}

// appendCPUs appends those of a spike's legs, the last first.
func (r *roaming) appendCPUs(cpus []int, s *roamingSpike) []int {
	for _, leg := range slices.Backward(r.legs[s.first:s.last]) {
		if leg.CPU >= 0 && !slices.Contains(cpus, leg.CPU) {
			cpus = append(cpus, leg.CPU)
		}
	}
	return cpus
}

// Unreplayed returns how many spikes are ranked without a culprit because they came too fast.
func (a *Analysis) Unreplayed() int64 { return a.roaming.skipped }
