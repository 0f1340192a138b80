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
	index     int // a sampling thread's index in Analysis.threads, and in the trace's options
	settings  rt.Settings
	worst     *cause.Log
	explained func(*cause.Spike) // called by Explain for each spike; nil for a watched thread
	latest    latestSpikes
	rankings  *rankings     // shared by all sampling threads; a watched thread has its own
	unranked  []cause.Spike // long cycles that are not yet ranked, because their function may still change
}

// AddThread adds one of takt's own sampling threads, and returns its analysis. Call it before StartTrace. Each spike that has been
// explained is passed to explained, and then offered to the log worst.
func (a *Analysis) AddThread(settings rt.Settings, worst *cause.Log, explained func(*cause.Spike)) *ThreadAnalysis {
	t := &ThreadAnalysis{analysis: a, index: len(a.threads), settings: settings, worst: worst, explained: explained, rankings: &a.rankings}
	a.threads = append(a.threads, t)
	a.pinnedCPUs = append(a.pinnedCPUs, settings.CPUs...)
	return t
}

// NewWatchedThread returns the analysis for a thread of a watched program, which keeps its worst spikes in worst. It has rankings of
// its own, since it is known only later which threads are judged.
func (a *Analysis) NewWatchedThread(worst *cause.Log) *ThreadAnalysis {
	return &ThreadAnalysis{analysis: a, worst: worst, rankings: new(rankings)}
}

// Wants reports whether a cycle with the latency late would be ranked or kept.
func (t *ThreadAnalysis) Wants(late int64) bool {
	a := t.analysis
	// Every gap of a polling thread is explained, since the limit on gaps that the hardware causes may be lower than any other limit.
	return late > min(a.threshold, DefaultThreshold) || t.worst.Admits(late) || a.options.Polls
}

// Consider queues the cycle s for Explain, if Wants accepts its latency. Call it for each cycle in order. Call Explain after the last
// cycle, before calling Consider for another thread.
func (t *ThreadAnalysis) Consider(s cause.Spike) {
	a := t.analysis
	if !t.Wants(s.Length) {
		return
	}
	a.pending = append(a.pending, s)
	if len(a.pending) == maxPending {
		t.Explain()
	}
}

// Explain divides the queued spikes into parts by cause, then ranks them and keeps the worst.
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
	longest := slices.MaxFunc(a.pending, func(a, b cause.Spike) int { return cmp.Compare(a.Length, b.Length) }).Length
	for i := range a.pending {
		s := &a.pending[i]
		s.Wall = s.Due + wall
		s.OutOfQuota = thread.Priority == 0 && outOfQuota(s, a.quota, longest)
		if thread.TID != 0 {
			s.Parts = a.replay.Parts(s)
			s.Overwritten = min(max(since, s.Due)-s.Due, s.Length)
		}
		t.explained(s)
		t.rank(s)
		t.keep(s, t.settings.CPUs)
	}
	a.fillScenes(a.pinnedCPUs)
	a.pending = a.pending[:0]
}

// wallOffset returns the wall clock minus the monotonic clock.
func wallOffset() int64 { return time.Now().UnixNano() - int64(rt.Now()) }

// outOfQuota reports whether quota's cgroup was throttled for at least half the length of s. The kernel's counter does not say in
// which spike the throttling fell. So it is blamed only for a spike that is at least a quarter of longest, the longest spike being
// explained.
func outOfQuota(s *cause.Spike, quota *machine.QuotaMonitor, longest int64) bool {
	return 4*s.Length >= longest && 2*int64(quota.ThrottledSince(rt.Time(s.Due))) >= s.Length
}

// keep adds the explained spike s to the thread's latest spikes and its worst spikes, where s qualifies. If s gets a scene, the scene
// shows cpus first. With empty cpus, s gets no scene.
func (t *ThreadAnalysis) keep(s *cause.Spike, cpus []int) {
	a := t.analysis
	if s.Length > a.threshold {
		t.latest.add(s)
	}
	if len(cpus) > 0 && s.Parts != nil && s.Overwritten < s.Length && t.worst.Admits(s.Length) {
		a.reserveScene(s, cpus)
	}
	t.worst.Add(*s)
}

// pendingSpans returns the time span of each pending spike. A span starts at the deadline or, if earlier, when the thread's sleep was
// to end.
func (a *Analysis) pendingSpans() []trace.Span {
	a.spans = a.spans[:0]
	for i := range a.pending {
		s := &a.pending[i]
		a.spans = append(a.spans, trace.Span{From: min(s.Due, s.WakeTarget), To: s.Due + s.Length})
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
