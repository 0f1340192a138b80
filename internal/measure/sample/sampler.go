package sample

import (
	"sync/atomic"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/wait"
)

// A Sampler measures how late a thread meets the deadlines of a grid.
// Set its exported fields before Run.
type Sampler struct {
	Grid         grid.Grid
	Ring         *Ring
	Tail         wait.Tail      // decides how long to busy-wait before each deadline
	Guard        wait.Guard     // forces a real-time thread to sleep if it holds its CPU too long
	Work         *Work          // the work to do in each cycle; may be nil
	Observer     *Observer      // may be nil
	BreakTrigger *BreakTrigger  // may be nil
	Settings     *SettingsCheck // may be nil
	SMIs         *SMICounter    // may be nil
	ID           int            // the thread's id, which is passed to BreakTrigger.Check
	Relative     bool           // sleep a period from each cycle's end, as a naive loop does
	RealTime     bool           // the thread has a real-time scheduling policy, so Guard applies
	Wall         bool           // use CLOCK_REALTIME for all sleeps and times; cannot be combined with Work

	sleeper wait.Sleeper
	steps   stepper   // holds the current deadline
	sample  Sample    // the current cycle
	end     int64     // deadlines at or after this time are not sampled
	gate    wait.Gate // blocks Run until Start or Stop
	started uint32    // 1 once Start has been called
}

// Bind ties the sampler to the calling thread, to which the goroutine must be locked. Call it before the other methods.
func (s *Sampler) Bind() {
	s.steps = newStepper(s.Grid)
	s.sleeper.Wall = s.Wall
	s.sleeper.Bind()
}

// Run waits for Start, then samples until the last deadline, until Stop, or until the
// thread's settings change. The thread leaves any real-time policy before Run returns.
//
//go:nosplit
//go:norace
func (s *Sampler) Run() {
	nosplit.Enter()
	s.loop()
	nosplit.LeaveRealTime()
	nosplit.Exit()
}

// Start gives the sampler the deadlines from begin up to, but not including,
// end. The thread must have time to wake before begin.
func (s *Sampler) Start(begin, end int64) {
	s.steps.seek(s.Grid, begin)
	s.end = end
	atomic.StoreUint32(&s.started, 1)
	s.gate.Open()
}

// Stop makes Run return, once Run has accounted for every deadline that has passed.
func (s *Sampler) Stop() {
	s.sleeper.Wake()
	s.gate.Open()
}

//go:nosplit
//go:norace
func (s *Sampler) loop() {
	s.gate.Await()
	if atomic.LoadUint32(&s.started) == 0 {
		return
	}
	if s.Observer != nil {
		s.Observer.Reset()
	}
	if s.SMIs != nil {
		s.SMIs.Reset()
	}
	for due := s.steps.at.ceil(); due < s.end; due = s.next() {
		last := s.sleeper.Woken()
		if !s.await(due) {
			return
		}
		s.sample.Work = None
		s.sample.Paused = 0
		if s.Work != nil {
			s.work()
		}
		s.completeSample(due)
		if s.Settings != nil && !s.Settings.Unchanged(&s.sample) {
			return
		}
		if s.BreakTrigger != nil {
			s.BreakTrigger.Check(&s.sample, s.ID)
		}
		if s.SMIs != nil {
			s.sample.SMIs = s.SMIs.Count()
		}
		if s.Observer != nil {
			s.Observer.Observe(&s.sample)
		}
		s.Ring.Push(&s.sample)
		if last {
			return
		}
	}
}

// work does one cycle's work in chunks. Between chunks, Guard may force a real-time thread to sleep; that time goes into Paused.
//
//go:nosplit
//go:norace
func (s *Sampler) work() {
	s.Work.Begin(&s.sample)
	for s.Work.Continue(&s.sample) {
		if !s.RealTime {
			continue
		}
		now := s.sample.End()
		until := s.Guard.Rest(now)
		if until != 0 {
			s.sample.Rested = true
			s.sample.Paused += s.sleeper.Sleep(until) - now
		}
	}
}

// completeSample fills in the sample's Late, Missed, Due and Overran. due is the oldest deadline that was unserved when the cycle began.
//
//go:nosplit
//go:norace
func (s *Sampler) completeSample(due int64) {
	s.sample.Late = s.sample.Start - due
	s.sample.Missed = 0
	if !s.Relative {
		s.sample.Missed = s.steps.skipTo(min(s.sample.Start, s.end-1))
	}
	s.sample.Due = s.steps.at.ceil()
	s.sample.MarkOverrun(s.steps.plus(0).ceil() - s.sample.Due)
}

// next steps to the next deadline, and returns it.
//
//go:nosplit
//go:norace
func (s *Sampler) next() int64 {
	s.steps.at = s.steps.plus(0)
	if s.Relative { // count from sample.End(), so that a stall after it shows in the next sample
		return grid.Add(s.sample.End(), s.steps.at.ceil()-s.sample.Due)
	}
	return s.steps.at.ceil()
}

// await sleeps and then busy-waits until due. It fills in the sample's Start, Wake and Rested, which marks a sleep that Guard forced. It
// reports false if the sampler was stopped before due.
//
//go:nosplit
//go:norace
func (s *Sampler) await(due int64) bool {
	now := s.sleeper.Now()
	target := s.Tail.Target(now, due)
	s.sample.Wake = None
	s.sample.Rested = false
	if s.RealTime {
		until := s.Guard.Rest(now)
		if until > max(target, now) {
			target = until
			s.sample.Rested = true
		}
	}
	if target > now {
		from := now
		now = s.sleeper.Sleep(target)
		s.Tail.Slept(from, target, now)
		if now >= target {
			s.sample.Wake = now - target
		}
	}
	now = s.sleeper.Spin(now, due)
	if now < due {
		// Stop ended the busy-wait early. Read the clock again, since due may have passed between the last reading and Stop.
		now = s.sleeper.Now()
	}
	s.sample.Start = now
	return now >= due
}
