package cause

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/result"
)

const (
	// maxCulprits bounds a ranking. Beyond it, the culprit that has cost the least loses its name.
	maxCulprits = 128
	// recentSpikes is how many of a culprit's spikes are kept, to find its recurrence interval.
	recentSpikes = 32
	// maxRecurrenceSearches is how many of the top culprits are searched for a recurrence interval, which takes up to a millisecond each.
	maxRecurrenceSearches = 8
)

// A Ranking sums up spikes by culprit, in bounded memory.
type Ranking struct{ entries []*entry }

// An entry sums up the spikes that have one cause and one name.
type entry struct {
	result.Culprit
	first, last int64 // when its spikes fell due, from the start of the run
	recent      [recentSpikes]struct{ at, late int64 }
	seen        int
	severalPIDs bool
}

func newEntry(why Explanation) entry {
	return entry{Culprit: result.Culprit{Cause: why.Cause, Name: why.Name, PID: int(why.PID), Function: why.Function, Priority: why.Priority}}
}

// Add counts a spike.
func (r *Ranking) Add(s *Spike, why Explanation) {
	one := newEntry(why).Culprit
	one.Spikes = 1
	one.Worst = result.Nanos(s.Late)
	one.Lost = one.Worst
	e := r.find(why)
	if one.Worst > e.Worst {
		one.Summary = why.summary(s)
	}
	e.add(one, s.At, s.At)
	slot := &e.recent[e.seen%recentSpikes]
	slot.at = s.At
	slot.late = s.Late
	e.seen++
}

// Merge adds the spikes of other. A culprit's beat is that in the ranking which has the most of its spikes.
func (r *Ranking) Merge(other *Ranking) {
	for _, from := range other.entries {
		e := r.find(Explanation{Cause: from.Cause, Name: from.Name, PID: int32(from.PID)})
		e.severalPIDs = e.severalPIDs || from.severalPIDs
		e.add(from.Culprit, from.first, from.last)
		if from.seen > e.seen {
			e.recent = from.recent
			e.seen = from.seen
		}
	}
}

// add counts the spikes of other, which fell due from first to last.
func (e *entry) add(other result.Culprit, first, last int64) {
	e.severalPIDs = e.severalPIDs || (e.PID != 0 && other.PID != 0 && e.PID != other.PID)
	e.PID = cmp.Or(e.PID, other.PID) // the trace does not show it for every spike
	if e.severalPIDs {
		e.PID = 0
	}
	if other.Worst > e.Worst {
		e.Worst = other.Worst
		e.Summary = other.Summary
		e.Function = cmp.Or(other.Function, e.Function)
	}
	if e.Spikes == 0 || first < e.first {
		e.first = first
	}
	e.last = max(e.last, last)
	e.Span = result.Nanos(e.last - e.first)
	e.Priority = max(e.Priority, other.Priority)
	e.Spikes += other.Spikes
	e.Lost += other.Lost
}

func (r *Ranking) find(why Explanation) *entry {
	for _, e := range r.entries {
		if e.Cause == why.Cause && e.Name == why.Name {
			return e
		}
	}
	if len(r.entries) >= maxCulprits && why.Name != "" {
		return r.replaceSmallest(why)
	}
	e := new(newEntry(why))
	r.entries = append(r.entries, e)
	return e
}

// replaceSmallest counts the named culprit that has cost the least under its bare cause, and gives its entry to a new one.
func (r *Ranking) replaceSmallest(why Explanation) *entry {
	var smallest *entry
	for _, e := range r.entries {
		if e.Name != "" && (smallest == nil || e.Lost < smallest.Lost) {
			smallest = e
		}
	}
	smallest.Function = ""
	smallest.Summary = ""
	smallest.Priority = 0
	smallest.PID = 0
	r.find(Explanation{Cause: smallest.Cause}).add(smallest.Culprit, smallest.first, smallest.last)
	*smallest = newEntry(why)
	return smallest
}

// Culprits returns the ranking, the one that cost the most time first. Deadlines are period apart.
func (r *Ranking) Culprits(period int64) []result.Culprit {
	slices.SortStableFunc(r.entries, func(a, b *entry) int { return cmp.Compare(b.Lost, a.Lost) })
	culprits := make([]result.Culprit, len(r.entries))
	for i, e := range r.entries {
		culprits[i] = e.Culprit
		if i < maxRecurrenceSearches {
			culprits[i].Beat = e.recurrenceInterval(period)
		}
	}
	return culprits
}

func (e *entry) recurrenceInterval(period int64) result.Nanos {
	var spikes []Spike
	for _, s := range e.recent[:min(e.seen, recentSpikes)] {
		spikes = append(spikes, Spike{At: s.at, Late: s.late})
	}
	slices.SortFunc(spikes, func(a, b Spike) int { return cmp.Compare(a.At, b.At) })
	recurrence := FindRecurrence(spikes, period)
	if recurrence == nil {
		return 0
	}
	return recurrence.Interval
}
