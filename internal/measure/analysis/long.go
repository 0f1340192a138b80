package analysis

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
)

// This file explains the long cycles of a watched program. They need the events of all CPUs, and the program's symbols.

const (
	// afterCycle is how far the events are read past a long cycle, in ns. Only as a task leaves its CPU does the trace show its process.
	afterCycle = 1_000_000
	// maxUnnamed bounds the long cycles that wait for symbols to be loaded. Further ones get no function.
	maxUnnamed = 1024
	// symbolsTimeout is how long the end of a watch waits for symbols.
	symbolsTimeout = 5 * time.Second
)

// longCycles holds what explaining long cycles needs.
type longCycles struct {
	timeline cause.Timeline
	segments []cause.Segment
	unnamed  []unnamedCycle
}

// An unnamedCycle has its parts, and waits for the symbols of its places.
type unnamedCycle struct {
	spike  cause.Spike
	thread *ThreadAnalysis
	cpus   []int // for its scene
	links  []locatedLink
}

// A locatedLink is a link with the places of its samples and then of its usual samples, or else the one place at which it waited.
type locatedLink struct {
	*cause.Link
	places []location
}

// longSpan returns the time whose events explain the long cycle s.
func longSpan(s *cause.Spike) trace.Span {
	span := trace.Span{From: s.Due, To: s.Due + s.Late + afterCycle}
	if s.HasMuchUsualWork() {
		span.From = s.UsualFrom
	}
	return span
}

// explainLong divides s, and queues it for keepNamed. cpus are for its scene.
func (a *Analysis) explainLong(s *migratingSpike, cpus []int) {
	l := &a.long
	l.timeline.Reset()
	for i, cpu := range a.recorder.CPUs() {
		events, since := a.recorder.ReadTasks(i, longSpan(&s.Spike))
		l.timeline.Add(cpu, events, since)
	}
	l.timeline.Index()
	l.segments = l.segments[:0]
	for _, queued := range a.migrating.segments[s.first:s.last] {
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

// keepNamed ranks and keeps the long cycles whose symbols have been loaded, in order of time. With all, it takes the others too.
func (a *Analysis) keepNamed(all bool) {
	l := &a.long
	done := 0
	for ; done < len(l.unnamed); done++ {
		c := &l.unnamed[done]
		if !all && len(l.unnamed)-done <= maxUnnamed && slices.ContainsFunc(c.links, locatedLink.isLoading) {
			break
		}
		for _, link := range c.links {
			a.programs.name(link)
		}
		c.spike.NameParts()
		c.thread.rankLong(&c.spike)
		c.thread.keep(&c.spike, c.cpus)
	}
	l.unnamed = slices.Delete(l.unnamed, 0, done)
}

func (l locatedLink) isLoading() bool {
	return slices.ContainsFunc(l.places, func(p location) bool { return !p.Ready() })
}

// FinishLong keeps the last long cycles. Call it after the last ExplainMigrating, with the same cpus.
func (a *Analysis) FinishLong(cpus []int) {
	if len(a.long.unnamed) > 0 {
		a.programs.symbols.Wait(symbolsTimeout)
		a.keepNamed(true)
		a.fillScenes(cpus)
	}
}
