package analysis

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
)

// This file explains the long cycles of a watched program: the spikes that lie mostly in a cycle's work, and not in its wake-up.
// Explaining them needs the events of all CPUs, and the program's symbols, which load in the background.

const (
	// afterCycle is how far past a long cycle the events are read, in ns. The trace shows a task's PID only when the task leaves its
	// CPU.
	afterCycle = 1_000_000
	// maxUnnamed bounds the long cycles that wait for symbols to be loaded. Beyond that, the oldest are kept without waiting.
	maxUnnamed = 1024
	// symbolsTimeout is how long the end of a watch waits for symbols.
	symbolsTimeout = 5 * time.Second
)

// longCycles holds the state for explaining long cycles.
type longCycles struct {
	timeline cause.Timeline  // reused for each cycle
	segments []cause.Segment // reused for each cycle
	unnamed  []unnamedCycle  // oldest first
}

// An unnamedCycle is a long cycle that has been divided into parts, and waits for symbols so that its functions can be named.
type unnamedCycle struct {
	spike  cause.Spike
	thread *ThreadAnalysis
	cpus   []int // the CPUs that its scene shows first; empty if it is to get no scene
	links  []locatedLink
}

// A locatedLink is a [cause.Link] (one task in a chain of wake-ups) with the code locations that need names.
type locatedLink struct {
	*cause.Link
	// locations has one entry for each of Samples and then of UsualSamples, if the task ran. If the task waited, it has only the
	// location of the wait.
	locations []location
}

// longSpan returns the time span of the trace that is needed to explain the long cycle s.
func longSpan(s *cause.Spike) trace.Span {
	span := trace.Span{From: s.Due, To: s.Due + s.Length + afterCycle}
	if s.HasMuchUsualWork() {
		span.From = s.UsualFrom
	}
	return span
}

// explainLong divides the long cycle s into parts, and queues it for keepNamed. cpus are the CPUs that its scene shows first.
func (a *Analysis) explainLong(s *migratingSpike, cpus []int) {
	l := &a.long
	l.timeline.Reset()
	for i, cpu := range a.recorder.CPUs() {
		events, since := a.recorder.ReadWithContext(i, longSpan(&s.Spike))
		l.timeline.Add(cpu, events, since)
	}
	l.timeline.Index()
	l.segments = l.segments[:0]
	for _, queued := range a.migrating.segments[s.firstSegment:s.endSegment] {
		l.segments = append(l.segments, queued.Segment)
	}
	task := trace.Task{TID: s.TID, PID: s.PID, Name: s.Name, Priority: trace.KernelPriority(s.Priority)}
	a.replay.DivideLong(&l.timeline, a.infoOf(s), task, &s.Spike, l.segments)

	c := unnamedCycle{spike: s.Spike, thread: s.thread, cpus: slices.Clone(cpus)}
	for _, chain := range c.spike.Chains() {
		for i := range chain.Links {
			c.links = append(c.links, a.programs.locate(&chain.Links[i]))
		}
	}
	l.unnamed = append(l.unnamed, c)
}

// keepNamed names, ranks and keeps the queued long cycles in order of time. It stops at the first whose symbols are still loading,
// unless all is set.
func (a *Analysis) keepNamed(all bool) {
	l := &a.long
	done := 0
	for ; done < len(l.unnamed); done++ {
		c := &l.unnamed[done]
		if !all && len(l.unnamed)-done <= maxUnnamed && slices.ContainsFunc(c.links, locatedLink.isLoading) {
			break
		}
		for _, link := range c.links {
			a.programs.nameLink(link)
		}
		c.spike.NameParts()
		c.thread.rankLong(&c.spike)
		c.thread.keep(&c.spike, c.cpus)
	}
	l.unnamed = slices.Delete(l.unnamed, 0, done)
}

func (l locatedLink) isLoading() bool {
	return slices.ContainsFunc(l.locations, func(p location) bool { return !p.Ready() })
}

// FinishLong waits up to symbolsTimeout for symbols, and then ranks and keeps the remaining long cycles. Call it after the last
// ExplainMigrating, with the same cpus.
func (a *Analysis) FinishLong(cpus []int) {
	if len(a.long.unnamed) > 0 {
		a.programs.symbols.Wait(symbolsTimeout)
		a.keepNamed(true)
		a.fillScenes(cpus)
	}
}
