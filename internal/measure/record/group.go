package record

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// sweepPerWrap is how many tasks each Wrap checks, to remove those that have ended. It is more than one, so ended tasks are removed
// faster than new tasks are added.
const sweepPerWrap = 4

// A Group records many tasks in one set of figures (statistics). The tasks may have different rates, and run on different loops.
type Group struct {
	recording
	start    *startTime // the start of the run, shared with the Set
	clockOf  ClockOf
	initOnce sync.Once   // runs initFirstCall
	called   atomic.Bool // the group's first call has initialized the recording

	slots      slotList                   // hold the calls under way, and the samples that are not yet in the figures
	members    members                    // the periodic tasks that have been called
	generation atomic.Pointer[generation] // replaced by each retire

	changed atomic.Pointer[threadSettings] // the settings of the first task whose thread changed CPU or policy; nil if none did
	reused  atomic.Bool                    // one wrapper has been used for two tasks

	// endedLength is the length of run, in ns, that covers the deadlines which ended tasks left unserved. busy guards it.
	endedLength int64
}

// A generation stands for the tasks that were wrapped since the group was last retired.
type generation struct {
	group    *Group
	uncalled atomic.Int64 // how many of these tasks have not been called yet
}

// Group returns the group called name, and creates it on first use.
func (s *Set) Group(name string, clockOf ClockOf) *Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.findGroup(name)
	if g != nil {
		return g
	}
	g = &Group{start: &s.start, clockOf: clockOf}
	g.recording = recording{name: name, figures: newFigures(1), waiting: &g.slots} // the slots replace the figures' ring
	g.slots.init()
	g.generation.Store(&generation{group: g})
	s.groups = append(s.groups, g)
	return g
}

func (s *Set) findGroup(name string) *Group {
	for _, g := range s.groups {
		if g.name == name {
			return g
		}
	}
	return nil
}

// Wrap returns a callback that records each call of do in the group.
func (g *Group) Wrap(do func(ticker.Tick) error) func(ticker.Tick) error {
	if do == nil {
		return nil // so that the loop rejects the task
	}
	if g.busy.CompareAndSwap(false, true) {
		g.sweep(sweepPerWrap)
		g.busy.Store(false)
	}
	gen := g.generation.Load()
	gen.uncalled.Add(1)
	m := new(member)
	return func(k ticker.Tick) error { return gen.call(m, do, &k) }
}

// call runs do for the tick k of the task m, records the call, and returns do's error.
func (gen *generation) call(m *member, do func(ticker.Tick) error, k *ticker.Tick) error {
	g := gen.group
	clock := g.clockOf(k.Handle)
	g.initOnce.Do(func() { g.initFirstCall(k, clock) })
	handle := cmp.Or(k.Handle, noHandle)
	first := m.handle.Load() == nil && m.handle.CompareAndSwap(nil, handle)
	l := g.slots.claim(m)
	now := clock.Now()
	check := m.noteCall(k.Rate, int64(now)-int64(k.Start.Sub(k.Due))+g.offset(clock, now))
	l.enter(k, int64(now))
	if first {
		if k.Handle != nil && k.Rate.N > 0 {
			g.members.add(m)
		}
		gen.uncalled.Add(-1)
	}
	defer func() { // a panic ends the call too
		s := g.sample(l, clock, k.Rate)
		g.slots.release(l, &s)
		if m.handle.Load() != handle {
			g.reused.Store(true)
			g.collect(k.Rate, nil)
			return
		}
		g.monitorThread(&m.settings, check)
		g.collect(k.Rate, &m.settings)
	}()
	return do(*k)
}

// initFirstCall initializes the group's recording from k, the first call of any of its tasks.
func (g *Group) initFirstCall(k *ticker.Tick, clock ticker.Clock) {
	g.recording.initFirstCall(g.start, k, clock, clock.Now())
	g.called.Store(true)
}

// offset returns the amount to add to a time on a task's clock to convert it to the group's clock. now is the current reading of clock.
func (g *Group) offset(clock ticker.Clock, now rt.Time) int64 {
	if sameClock(clock, g.clock) {
		return 0
	}
	return int64(g.clock.Now().Sub(now))
}

// sample returns the sample of the call in the slot l, as if the call ended now. clock and rate are the task's. The sample's times
// are on the group's clock.
func (g *Group) sample(l *slot, clock ticker.Clock, rate ticker.Rate) sample.Sample {
	now := clock.Now()
	s := l.sample(int64(now), rate)
	offset := g.offset(clock, now)
	s.Due += offset
	s.Start += offset
	return s
}

// monitorThread compares the calling thread's settings with s, the settings that the same task saw earlier. Each task has its own s, so
// loops with different settings do not count as a change. After the first two readings, it reads only if check is set.
func (g *Group) monitorThread(s *threadSettings, check bool) {
	if s.change != 0 || (s.checks >= 2 && !check) {
		return
	}
	s.read()
	if s.change != 0 {
		g.changed.CompareAndSwap(nil, s) // s is never written again
	}
}

// collect moves a bounded number of waiting samples into the figures, and merges in the rate and the settings of the calling task.
// settings may be nil. collect does nothing if another goroutine has set busy.
func (g *Group) collect(rate ticker.Rate, settings *threadSettings) {
	if !g.busy.CompareAndSwap(false, true) {
		return
	}
	defer g.busy.Store(false)
	g.keepSharedRate(rate)
	if settings != nil {
		g.settings.keepShared(settings)
	}
	g.recording.collect()
}

// Thread implements [Source].
func (g *Group) Thread() result.Thread {
	if !g.called.Load() {
		return result.NewThread(g.name)
	}
	return g.thread()
}

// empty reports whether the group has neither figures nor a task that is yet to be called.
func (g *Group) empty() bool { return g.generation.Load().uncalled.Load() == 0 && !g.called.Load() }

// retire frees the tasks that have ended, and forgets those that were never called.
func (g *Group) retire() {
	g.generation.Store(&generation{group: g})
	g.With(g.sweepAll)
}
