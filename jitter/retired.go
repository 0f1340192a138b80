package jitter

import (
	"cmp"
	"math"
	"slices"
)

// maxRetiredNotes bounds the notes that retired tasks leave. The verdict does not depend on them.
const maxRetiredNotes = 16

// retired is what a Recorder keeps of the tasks that it has retired.
type retired struct {
	threads   []Thread       // one for each name
	byName    map[string]int // indexes threads
	duration  Nanos
	notes     []string
	disturbed bool
	unread    []Thread // their last stretches, for the next Interval; one for each name
	read      bool     // Interval is in use
}

func (r *retired) add(rec *recording) {
	if rec.calls.Load() == 0 && rec.remote == nil {
		return
	}
	if r.read {
		last := rec.sinceLastReading()
		i := slices.IndexFunc(r.unread, func(t Thread) bool { return t.Name == rec.name })
		if i < 0 {
			r.unread = append(r.unread, last)
		} else {
			r.unread[i].merge(&last)
		}
	}
	alone := Result{Ending: Complete}
	rec.addTo(&alone)
	r.duration = max(r.duration, alone.Duration)
	r.disturbed = r.disturbed || alone.Ending == Disturbed
	r.notes = append(r.notes, alone.Notes...)
	r.notes = r.notes[:min(len(r.notes), maxRetiredNotes)]

	t := alone.Threads[0]
	t.Timeline = Timeline{}
	t.Intervals = Intervals{}
	t.Drift = Unknown
	if i, ok := r.byName[t.Name]; ok {
		r.threads[i].merge(&t)
		return
	}
	if r.byName == nil {
		r.byName = map[string]int{}
	}
	r.byName[t.Name] = len(r.threads)
	r.threads = append(r.threads, t)
}

// addTo gives the result copies of the threads, which its user may change.
func (r *retired) addTo(result *Result) {
	for _, t := range r.threads {
		t.Work = new(*t.Work)
		t.Finish = new(*t.Finish)
		for _, d := range t.distributions() {
			d.Histogram = slices.Clone(d.Histogram)
		}
		t.Spikes = slices.Clone(t.Spikes)
		result.Threads = append(result.Threads, t)
	}
	result.Notes = append(result.Notes, r.notes...)
	if r.disturbed && result.Ending == Complete {
		result.Ending = Disturbed
	}
}

// merge adds the figures of another recorded task.
func (t *Thread) merge(other *Thread) {
	if t.Rate != other.Rate {
		t.Rate.N, t.Rate.Per = 0, 0
	}
	if t.CPU != other.CPU || t.Policy != other.Policy || t.Priority != other.Priority {
		t.CPU, t.Policy, t.Priority = Unknown, "unknown", Unknown
	}
	t.Cycles += other.Cycles
	t.Missed += other.Missed
	t.Overruns += other.Overruns
	t.Dropped += other.Dropped
	t.Unfinished += other.Unfinished
	t.Latency.merge(&other.Latency)
	t.Work.merge(other.Work)
	t.Finish.merge(other.Finish)

	keep := max(len(t.Spikes), len(other.Spikes))
	t.Spikes = append(t.Spikes, other.Spikes...)
	slices.SortFunc(t.Spikes, func(a, b Spike) int { return cmp.Compare(b.Latency, a.Latency) })
	t.Spikes = t.Spikes[:keep]
	slices.SortFunc(t.Spikes, func(a, b Spike) int { return cmp.Compare(a.At, b.At) })
}

func (d *Distribution) merge(other *Distribution) {
	if other.Count == 0 {
		return
	}
	if d.Count == 0 {
		*d = *other
		return
	}
	own, added := float64(d.Histogram.Total()), float64(other.Histogram.Total())
	d.Count += other.Count
	d.Min = min(d.Min, other.Min)
	d.Max = max(d.Max, other.Max)
	if added > 0 {
		d.Mean = Nanos(math.Round((float64(d.Mean)*own + float64(other.Mean)*added) / (own + added)))
		d.Histogram = d.Histogram.plus(other.Histogram, 1)
		d.setPercentiles()
	}
}
