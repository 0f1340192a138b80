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

// sweepPerWrap is how many tasks each Wrap checks for having ended. As it is more than one, they go faster than they come.
const sweepPerWrap = 4

// A Group records many tasks in one set of figures. They may have different rates, and run on different loops.
type Group struct {
	recording
	origin  *origin
	clockOf ClockOf
	begin   sync.Once
	called  atomic.Bool // its recording has been introduced

	lanes   lanes
	members members
	cohort  atomic.Pointer[cohort]

	changed atomic.Pointer[threadSettings] // of the first task whose thread was changed
	reused  atomic.Bool                    // a wrapper has served two tasks

	settledLength int64 // how far the debts of ended tasks reach; it belongs to the holder of the figures
}

// A cohort is the tasks that were wrapped since the group was last retired.
type cohort struct {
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
	g = &Group{origin: &s.origin, clockOf: clockOf}
	g.recording = recording{name: name, figures: newFigures(1), waiting: &g.lanes} // the lanes stand in for its ring
	g.lanes.init()
	g.cohort.Store(&cohort{group: g})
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
	c := g.cohort.Load()
	c.uncalled.Add(1)
	m := new(member)
	return func(k ticker.Tick) error { return c.call(m, do, &k) }
}

// call makes one call of a task, and records it.
func (c *cohort) call(m *member, do func(ticker.Tick) error, k *ticker.Tick) error {
	g := c.group
	clock := g.clockOf(k.Handle)
	g.begin.Do(func() { g.introduce(k, clock) })
	handle := cmp.Or(k.Handle, noHandle)
	first := m.handle.Load() == nil && m.handle.CompareAndSwap(nil, handle)
	l := g.lanes.claim(m)
	now := clock.Now()
	look := m.note(k.Rate, int64(now)-int64(k.Start.Sub(k.Due))+g.offset(clock, now))
	l.enter(k, int64(now))
	if first {
		if k.Handle != nil && k.Rate.N > 0 {
			g.members.add(m)
		}
		c.uncalled.Add(-1)
	}
	defer func() { // a panic ends the call too
		s := g.sample(l, clock, k.Rate)
		g.lanes.release(l, &s)
		if m.handle.Load() != handle {
			g.reused.Store(true)
			g.collect(k.Rate, nil)
			return
		}
		g.watchThread(&m.settings, look)
		g.collect(k.Rate, &m.settings)
	}()
	return do(*k)
}

// introduce starts the group's figures, at its first call.
func (g *Group) introduce(k *ticker.Tick, clock ticker.Clock) {
	g.recording.introduce(g.origin, k, clock, clock.Now())
	g.called.Store(true)
}

// offset returns what to add to a time on a task's clock, which reads now, to get one on the group's.
func (g *Group) offset(clock ticker.Clock, now rt.Time) int64 {
	if sameClock(clock, g.clock) {
		return 0
	}
	return int64(g.clock.Now().Sub(now))
}

// sample describes the call in a lane, as if it ended now.
func (g *Group) sample(l *lane, clock ticker.Clock, rate ticker.Rate) sample.Sample {
	now := clock.Now()
	s := l.sample(int64(now), rate)
	offset := g.offset(clock, now)
	s.Due += offset
	s.Start += offset
	return s
}

// watchThread compares a task's thread with what that task found before. So loops with different settings disturb nothing.
func (g *Group) watchThread(s *threadSettings, look bool) {
	if s.change != 0 || (s.looks >= 2 && !look) {
		return
	}
	s.read()
	if s.change != 0 {
		g.changed.CompareAndSwap(nil, s) // it is never written again
	}
}

// collect does one call's share of the collecting, unless another has the figures. settings may be nil.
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
func (g *Group) empty() bool { return g.cohort.Load().uncalled.Load() == 0 && !g.called.Load() }

// retire frees the tasks that have ended, and forgets those that were never called.
func (g *Group) retire() {
	g.cohort.Store(&cohort{group: g})
	g.With(g.sweepAll)
}
