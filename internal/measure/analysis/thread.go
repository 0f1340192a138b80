package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// A ThreadAnalysis explains the spikes of one thread.
type ThreadAnalysis struct {
	analysis  *Analysis
	index     int
	settings  rt.Settings
	worst     *cause.Log
	explained func(*cause.Spike)
	latest    latestSpikes
	rankings  *rankings
	unranked  []cause.Spike // long cycles whose function may still be named
}

// AddThread adds a thread, and must be called before StartTrace. Each spike that the thread explains
// goes to explained, and then to the log of the worst.
func (a *Analysis) AddThread(settings rt.Settings, worst *cause.Log, explained func(*cause.Spike)) *ThreadAnalysis {
	t := &ThreadAnalysis{analysis: a, index: len(a.threads), settings: settings, worst: worst, explained: explained, rankings: &a.rankings}
	a.threads = append(a.threads, t)
	a.pinnedCPUs = append(a.pinnedCPUs, settings.CPUs...)
	return t
}

// NewWatchedThread returns a ThreadAnalysis with a ranking of its own, since it is known only later which threads are judged.
func (a *Analysis) NewWatchedThread(worst *cause.Log) *ThreadAnalysis {
	return &ThreadAnalysis{analysis: a, worst: worst, rankings: new(rankings)}
}

// Wants reports whether a cycle with the latency late would be ranked or kept.
func (t *ThreadAnalysis) Wants(late int64) bool {
	a := t.analysis
	// Every gap of a poll is explained, since its limit on the hardware's gaps may be lower than any other.
	return late > min(a.threshold, DefaultThreshold) || t.worst.Admits(late) || a.options.Polls
}

// Consider takes each cycle in turn. Call Explain after the last, before turning to another thread.
func (t *ThreadAnalysis) Consider(s cause.Spike) {
	a := t.analysis
	if !t.Wants(s.Late) {
		return
	}
	a.pending = append(a.pending, s)
	if len(a.pending) == maxPending {
		t.Explain()
	}
}

// Explain gives the pending spikes their parts, then ranks them and keeps the worst.
func (t *ThreadAnalysis) Explain() {
	a := t.analysis
	if len(a.pending) == 0 {
		return
	}
	thread := a.common
	thread.Priority = t.settings.Priority
	var since int64
	if a.recorder != nil {
		var events []trace.Event
		events, since = a.recorder.Read(t.index, a.pendingSpans()...)
		thread.TID = a.recorder.SamplerTID(t.index)
		a.replay.Reset(thread, events, since)
	}
	a.quota.Read()
	wall := wallOffset()
	longest := slices.MaxFunc(a.pending, func(a, b cause.Spike) int { return cmp.Compare(a.Late, b.Late) }).Late
	for i := range a.pending {
		s := &a.pending[i]
		s.Wall = s.Due + wall
		s.OutOfQuota = thread.Priority == 0 && outOfQuota(s, a.quota, longest)
		if thread.TID != 0 {
			s.Parts = a.replay.Parts(s)
			s.Overwritten = min(max(since, s.Due)-s.Due, s.Late)
		}
		t.explained(s)
		t.rank(s)
		t.keep(s, t.settings.CPUs)
	}
	a.fillScenes(a.pinnedCPUs)
	a.pending = a.pending[:0]
}

func wallOffset() int64 { return time.Now().UnixNano() - int64(rt.Now()) }

// outOfQuota reports whether a cgroup was throttled for half of a spike. The count of throttled time cannot
// say which spike it belongs to, so it goes only to those that are long beside the longest.
func outOfQuota(s *cause.Spike, quota *machine.QuotaMonitor, longest int64) bool {
	return 4*s.Late >= longest && 2*int64(quota.ThrottledSince(rt.Time(s.Due))) >= s.Late
}

// keep keeps a spike that has been explained, if it is among the worst. Its scene, if it gets one, shows cpus first.
func (t *ThreadAnalysis) keep(s *cause.Spike, cpus []int) {
	a := t.analysis
	if s.Late > a.threshold {
		t.latest.add(s)
	}
	if len(cpus) > 0 && s.Parts != nil && s.Overwritten < s.Late && t.worst.Admits(s.Late) {
		a.reserveScene(s, cpus)
	}
	t.worst.Add(*s)
}

// pendingSpans returns the time of each pending spike, from when its thread was to wake.
func (a *Analysis) pendingSpans() []trace.Span {
	a.spans = a.spans[:0]
	for i := range a.pending {
		s := &a.pending[i]
		a.spans = append(a.spans, trace.Span{From: min(s.Due, s.Asked), To: s.Due + s.Late})
	}
	return a.spans
}

// Latest returns the thread's latest few spikes over the ranking's threshold, in order of time.
func (t *ThreadAnalysis) Latest() (spikes []result.Spike) {
	for _, s := range t.latest.spikes() {
		spikes = append(spikes, s.Saved())
	}
	return spikes
}
