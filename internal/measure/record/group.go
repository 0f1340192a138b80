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

// sweepPerWrap is how many tasks each Wrap checks for having ended. It is more than one, so ended tasks are removed faster than new tasks
// are added.
const sweepPerWrap = 4

// A Group records many tasks in one set of figures. They may have different rates, and run on different loops.
type Group struct {
	recording
	start   *startTime
	clockOf ClockOf
	begin   sync.Once
	called  atomic.Bool // a first call has initialized its recording

	slots      slotList
	members    members
	generation atomic.Pointer[generation]

	changed atomic.Pointer[threadSettings] // of the first task whose thread was changed
	reused  atomic.Bool                    // one wrapper has been used for two tasks

	endedLength int64 // from the start of the run to the last unserved deadlines of ended tasks; guarded by busy
}

// A generation counts the tasks that were wrapped since the group was last retired.
type generation struct {
	group    *Group
	uncalled atomic.Int64
}

// Group returns the group of that name, and makes it if need be.
func (s *Set) Group(name string, clockOf ClockOf) *Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.findGroup(name)
	if g != nil {
		return g
	}
	g = &Group{start: &s.start, clockOf: clockOf}
	g.recording = recording{name: name, figures: newFigures(1), waiting: &g.slots} // the slots stand in for its ring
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
		return nil // for the loop to refuse
	}
	if g.busy.CompareAndSwap(false, true) {
		g.sweep(sweepPerWrap)
		g.busy.Store(false)
	}
	c := g.generation.Load()
	c.uncalled.Add(1)
	m := new(member)
	return func(k ticker.Tick) error { return c.call(m, do, &k) }
}

// call makes one call of a task, and records it.
func (c *generation) call(m *member, do func(ticker.Tick) error, k *ticker.Tick) error {
	g := c.group
	clock := g.clockOf(k.Handle)
	g.begin.Do(func() { g.initFirstCall(k, clock) })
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
		c.uncalled.Add(-1)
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

// initFirstCall starts the group's figures, at its first call.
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

// sample describes the call in a slot, as if it ended now.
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

// collect does one call's share of the collecting, unless another goroutine has set busy. settings may be nil.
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
