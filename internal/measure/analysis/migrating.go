package analysis

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
)

// This file explains the spikes of a watched program, whose threads share CPUs and move between them. A spike arrives divided into
// segments, each on one CPU ([cause.Segment]). Replaying that CPU's trace divides a segment into parts, each with one cause.

// A round is one periodic reading of the trace. These constants bound the work of a round, so that a flood of spikes cannot make the
// reading fall behind.
const (
	// replayBudget is how many events may be replayed for each nanosecond of the round. The largest spikes are replayed first, and
	// the rest are ranked without a culprit.
	replayBudget = 300e-6
	// maxSavedBudget caps the unused budget that carries over to later rounds, at the budget of this many ns.
	maxSavedBudget = 500e6
	// spikeCost is the fixed cost of replaying a spike, expressed as a number of events.
	spikeCost = 20
	// scenesPerRound is how many of a round's spikes may get a [spikeScene]. One stall can cause a spike in every thread.
	scenesPerRound = 2
)

// A MigratingThread is what the replay must know of the thread that had a spike.
type MigratingThread struct {
	TID      int32 // the TID in the initial PID namespace, which trace events use
	PID      int32
	Name     string
	Priority int                   // the real-time priority; 0 for an ordinary thread
	Quota    *machine.QuotaMonitor // nil without a CPU quota
}

// A migratingBatch holds the spikes of one round, and keeps its memory for the next.
type migratingBatch struct {
	spikes   []migratingSpike
	segments []queuedSegment   // the segments of all the spikes
	order    []*migratingSpike // the spikes, the worst first
	queue    []*queuedSegment  // the segments to replay, sorted by CPU and then by time
	parts    []cause.Part      // the parts of all the segments in queue
	joined   []cause.Part      // the buffer in which join builds one spike's parts

	budget     float64 // the number of events that may still be replayed
	unreplayed int64   // the number of ranked spikes in the whole run that were not replayed
}

// A migratingSpike is a spike that waits for ExplainMigrating.
type migratingSpike struct {
	cause.Spike
	MigratingThread
	thread                   *ThreadAnalysis
	firstSegment, endSegment int  // the spike's range in migratingBatch.segments; endSegment is exclusive
	replayed                 bool // the budget allowed the spike to be replayed
	wantsScene               bool // the spike is among the round's scenesPerRound worst
	long                     bool // the spike lies mostly in a cycle's work, so explainLong explains it
}

type queuedSegment struct {
	cause.Segment
	spike              *migratingSpike
	firstPart, endPart int // the segment's range in migratingBatch.parts; endPart is exclusive
}

// ConsiderMigrating queues the spike s of the thread that info describes. segments must cover s. Call ExplainMigrating after the last
// spike of a round.
func (t *ThreadAnalysis) ConsiderMigrating(s *cause.Spike, info MigratingThread, segments []cause.Segment) {
	r := &t.analysis.migrating
	spike := migratingSpike{Spike: *s, MigratingThread: info, thread: t, firstSegment: len(r.segments)}
	spike.endSegment = spike.firstSegment + len(segments)
	r.spikes = append(r.spikes, spike)
	for _, segment := range segments {
		r.segments = append(r.segments, queuedSegment{Segment: segment})
	}
}

// ExplainMigrating is like [ThreadAnalysis.Explain], but explains the queued spikes of all threads together. cpus are the CPUs on
// which the program has run. length is how long the round took, and events is how many events it read.
func (a *Analysis) ExplainMigrating(cpus []int, length int64, events int) {
	a.programs.files.Maintain()
	r := &a.migrating
	r.budget = min(max(r.budget, 0)+replayBudget*float64(length), replayBudget*maxSavedBudget)
	if len(r.spikes) == 0 && len(a.long.unnamed) == 0 {
		return
	}
	if a.recorder == nil {
		r.budget = -1
	}
	r.queueWorst(float64(events)/float64(max(length, 1))/float64(max(len(cpus), 1)), len(cpus))
	r.parts = r.parts[:0]
	for rest := r.queue; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].CPU == rest[0].CPU {
			count++
		}
		a.replaySegments(rest[:count])
		rest = rest[count:]
	}
	wall := wallOffset()
	var visited []int
	for i := range r.spikes {
		s := &r.spikes[i]
		s.Wall = s.Due + wall
		visited = visited[:0]
		if s.wantsScene {
			visited = r.appendCPUs(visited, s)
		}
		switch {
		case s.long:
			a.explainLong(s, visited)
			continue
		case s.replayed:
			r.join(s)
		case s.Length > a.threshold:
			r.unreplayed++
		}
		s.thread.rank(&s.Spike)
		s.thread.keep(&s.Spike, visited)
	}
	a.keepNamed(false)
	a.fillScenes(cpus)
	r.spikes = r.spikes[:0]
	r.segments = r.segments[:0]
}

// queueWorst queues the segments of the worst spikes, until replaying them would take more than r.budget events.
// eventRate is the number of events that one CPU has in a nanosecond, and cpus is the number of CPUs.
func (r *migratingBatch) queueWorst(eventRate float64, cpus int) {
	r.order = r.order[:0]
	for i := range r.spikes {
		r.order = append(r.order, &r.spikes[i])
	}
	slices.SortFunc(r.order, func(a, b *migratingSpike) int { return cmp.Compare(b.Length, a.Length) })
	r.queue = r.queue[:0]
	for rank, s := range r.order {
		if r.budget < 0 {
			break
		}
		cost := spikeCost + float64(s.Length)*eventRate
		r.budget -= cost
		s.replayed = true
		s.wantsScene = rank < scenesPerRound
		s.OutOfQuota = s.Priority == 0 && outOfQuota(&s.Spike, s.Quota, r.order[0].Length)
		s.long = s.IsMostlyWork()
		if s.long {
			span := longSpan(&s.Spike)
			r.budget -= float64(cpus) * (spikeCost + float64(span.To-span.From)*eventRate)
			continue
		}
		for i := s.firstSegment; i < s.endSegment; i++ {
			r.segments[i].spike = s
			r.queue = append(r.queue, &r.segments[i])
		}
	}
	slices.SortFunc(r.queue, func(a, b *queuedSegment) int { return cmp.Or(cmp.Compare(a.CPU, b.CPU), cmp.Compare(a.From, b.From)) })
}

// replaySegments divides segments into parts, from one reading of the trace. The segments must be on one CPU, and in order of time.
func (a *Analysis) replaySegments(segments []*queuedSegment) {
	r := &a.migrating
	a.spans = a.spans[:0]
	for _, segment := range segments {
		last := len(a.spans) - 1
		if last >= 0 && segment.From <= a.spans[last].To {
			a.spans[last].To = max(a.spans[last].To, segment.To)
		} else {
			a.spans = append(a.spans, trace.Span{From: segment.From, To: segment.To})
		}
	}
	events, since := a.recorder.ReadWithContext(a.recorder.CPUIndex(segments[0].CPU), a.spans...)
	for _, segment := range segments {
		s := segment.spike
		segment.firstPart = len(r.parts)
		if since >= segment.To {
			r.parts = append(r.parts, cause.UntracedPart(segment.Segment))
		} else {
			r.parts = append(r.parts, a.replay.SegmentParts(a.infoOf(s), &s.Spike, segment.Segment, events, since)...)
		}
		segment.endPart = len(r.parts)
		if since > segment.From {
			s.Overwritten = max(s.Overwritten, min(since, segment.To)-s.Due)
		}
	}
}

func (a *Analysis) infoOf(s *migratingSpike) cause.ThreadInfo {
	thread := a.common
	thread.TID = s.TID
	thread.Priority = s.Priority
	return thread
}

// join sets s.Parts to the parts of all the segments of s. The parts are valid until the next call.
func (r *migratingBatch) join(s *migratingSpike) {
	r.joined = r.joined[:0]
	for _, segment := range r.segments[s.firstSegment:s.endSegment] {
		r.joined = cause.JoinParts(r.joined, r.parts[segment.firstPart:segment.endPart])
	}
	s.Parts = r.joined
}

// appendCPUs appends to cpus each CPU that the thread was on during s, the latest first and without duplicates.
func (r *migratingBatch) appendCPUs(cpus []int, s *migratingSpike) []int {
	for _, segment := range slices.Backward(r.segments[s.firstSegment:s.endSegment]) {
		if segment.CPU >= 0 && !slices.Contains(cpus, segment.CPU) {
			cpus = append(cpus, segment.CPU)
		}
	}
	return cpus
}

// Unreplayed returns how many spikes are ranked without a culprit because they came too fast.
func (a *Analysis) Unreplayed() int64 { return a.migrating.unreplayed }
