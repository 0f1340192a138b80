package record

import (
	"slices"

	"github.com/takt/takt/internal/result"
)

// maxRetiredNotes bounds the number of notes kept from retired tasks. The verdict does not depend on the notes.
const maxRetiredNotes = 16

// retiredTasks holds what a Recorder keeps of the tasks that it has retired, that is, freed (see [Set]).
type retiredTasks struct {
	totals    byName       // the tasks' figures over the whole run
	duration  result.Nanos // from the start of the run to the latest end of any of the tasks
	notes     []string
	disturbed bool   // some task had a fault, so the result cannot be trusted
	unread    byName // the tasks' figures since the last Interval, which the next Interval reports
}

// add keeps the final figures and notes of task, without its timeline, intervals and drift.
func (r *retiredTasks) add(task Source) {
	alone := result.Result{Ending: result.Complete}
	addSource(&alone, task)
	r.duration = max(r.duration, alone.Duration)
	r.disturbed = r.disturbed || alone.Ending == result.Disturbed
	r.notes = append(r.notes, alone.Notes...)
	r.notes = r.notes[:min(len(r.notes), maxRetiredNotes)]

	t := alone.Threads[0]
	t.Timeline = result.Timeline{}
	t.Intervals = result.Intervals{}
	t.Drift = result.Unknown
	r.totals.add(t)
}

// addTo adds the retired tasks' threads and notes to the result to. The threads are copies, so the caller may change them.
func (r *retiredTasks) addTo(to *result.Result) {
	for _, t := range r.totals.threads() {
		t.Work = new(*t.Work)
		t.Finish = new(*t.Finish)
		for _, d := range []*result.Distribution{&t.Latency, t.Work, t.Finish} {
			d.Histogram = slices.Clone(d.Histogram)
		}
		t.Spikes = slices.Clone(t.Spikes)
		to.Threads = append(to.Threads, t)
	}
	to.Notes = append(to.Notes, r.notes...)
	if r.disturbed && to.Ending == result.Complete {
		to.Ending = result.Disturbed
	}
}

// byName holds the figures of ended tasks, grouped by name, in the order in which the names were first added.
type byName struct {
	names  []string
	groups map[string]*sameNameTasks
}

func (b *byName) add(t result.Thread) {
	if b.groups == nil {
		b.groups = map[string]*sameNameTasks{}
	}
	if b.groups[t.Name] == nil {
		b.groups[t.Name] = new(sameNameTasks)
		b.names = append(b.names, t.Name)
	}
	b.groups[t.Name].add(t)
}

func (b *byName) threads() (threads []result.Thread) {
	for _, name := range b.names {
		threads = append(threads, b.groups[name].threads()...)
	}
	return threads
}
