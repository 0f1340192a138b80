package cause

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/result"
)

const (
	// maxCulprits bounds the entries of a ranking. To make room for another, the culprit with the least lost time is merged into the
	// unnamed entry for its cause.
	maxCulprits = 128
	// recentSpikes is how many of a culprit's spikes are kept, to find its recurrence interval.
	recentSpikes = 32
	// maxRecurrenceSearches is how many of the top culprits are searched for a recurrence interval, which takes up to a millisecond each.
	maxRecurrenceSearches = 8
)

// A Ranking sums up spikes by culprit, the task, interrupt or limit that caused them. Its memory is bounded.
type Ranking struct{ entries []*entry }

// An entry sums up the spikes that have one cause and one name.
type entry struct {
	result.Culprit
	first, last int64                                  // the [Spike.At] of the earliest and of the latest spike
	recent      [recentSpikes]struct{ at, late int64 } // a ring buffer of the latest spikes
	recentCount int                                    // how many spikes have ever been written to recent
	severalPIDs bool                                   // the spikes came from several processes of the same name, so PID is 0
}

func newEntry(why Explanation) entry {
	return entry{Culprit: result.Culprit{Cause: why.Cause, Name: why.Name, PID: int(why.PID), Function: why.Function, Priority: why.Priority}}
}

// Add counts the spike s under the culprit that its explanation, why, names.
func (r *Ranking) Add(s *Spike, why Explanation) {
	added := newEntry(why).Culprit
	added.Spikes = 1
	added.Worst = result.Nanos(s.Length)
	added.Lost = added.Worst
	e := r.entryFor(why)
	if added.Worst > e.Worst {
		added.Summary = why.summary(s)
	}
	e.add(added, s.At, s.At)
	slot := &e.recent[e.recentCount%recentSpikes]
	slot.at = s.At
	slot.late = s.Length
	e.recentCount++
}

// Merge adds the spikes of other to r. A culprit's recurrence interval will be computed from whichever of the two rankings has more
// of its spikes.
func (r *Ranking) Merge(other *Ranking) {
	for _, from := range other.entries {
		e := r.entryFor(Explanation{Cause: from.Cause, Name: from.Name, PID: int32(from.PID)})
		e.severalPIDs = e.severalPIDs || from.severalPIDs
		e.add(from.Culprit, from.first, from.last)
		if from.recentCount > e.recentCount {
			e.recent = from.recent
			e.recentCount = from.recentCount
		}
	}
}

// add adds the totals of other to e. first and last are the [Spike.At] of other's earliest and latest spike.
func (e *entry) add(other result.Culprit, first, last int64) {
	e.severalPIDs = e.severalPIDs || (e.PID != 0 && other.PID != 0 && e.PID != other.PID)
	e.PID = cmp.Or(e.PID, other.PID) // the trace does not show the PID for every spike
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

// entryFor returns the entry with the cause and the name of why, and creates it if there is none.
func (r *Ranking) entryFor(why Explanation) *entry {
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

// replaceSmallest merges the named culprit with the least lost time into the unnamed entry for its cause. It reuses the freed entry
// for why, and returns that entry.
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
	r.entryFor(Explanation{Cause: smallest.Cause}).add(smallest.Culprit, smallest.first, smallest.last)
	*smallest = newEntry(why)
	return smallest
}

// Culprits returns the culprits in descending order of lost time. period is the time between deadlines, in ns.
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

// recurrenceInterval returns the interval at which e's recent spikes recur, or 0 if they do not.
func (e *entry) recurrenceInterval(period int64) result.Nanos {
	var spikes []Spike
	for _, s := range e.recent[:min(e.recentCount, recentSpikes)] {
		spikes = append(spikes, Spike{At: s.at, Length: s.late})
	}
	slices.SortFunc(spikes, func(a, b Spike) int { return cmp.Compare(a.At, b.At) })
	recurrence := FindRecurrence(spikes, period)
	if recurrence == nil {
		return 0
	}
	return recurrence.Interval
}
