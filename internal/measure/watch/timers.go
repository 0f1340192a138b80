package watch

import (
	"maps"

	"github.com/takt/takt/internal/measure/trace"
)

// This file finds the deadlines of waits, from the timers that end them.

// maxTimers bounds the timerfds and POSIX timers that are followed at one time.
const maxTimers = 1 << 16

// A setting is what the start of a timer says.
type setting struct {
	started    int64
	soft, hard int64 // on the timer's own clock
	relative   bool
}

func settingOf(s *trace.Step) setting {
	return setting{started: s.Time, soft: s.Soft, hard: s.Hard, relative: s.Relative}
}

// A timeout is the timer of one wait, as in nanosleep, a futex or poll.
type timeout struct {
	setting
	address uint64
	armed   bool // it can still end the thread's latest wait
}

// A timer is a timerfd or a POSIX timer. It wakes whichever thread waits for it, if one does.
type timer struct {
	setting
	use   trace.TimerUse
	owner *thread    // that started it
	site  trace.Site // of the last wait that it ended; zero if it has ended none
	step  int64      // from its previous deadline, if that expired; otherwise 0

	expiry  expiry // zero until it has expired
	served  bool   // expiry has ended a wait
	awaited bool   // the previous expiry ended a wait
}

// An expiry is a timer's deadline, once its clock is known.
type expiry struct {
	deadline
	due    int64
	unseen bool // its clock was stepped, so the deadline is not known
}

// expire returns the expiry, at the time at, of a timer whose clock is offset ahead of the monotonic one.
func (w *Watcher) expire(s setting, offset, at int64) expiry {
	e := expiry{due: s.soft - offset}
	if offset != 0 && (s.started < w.clocks.steppedAt || e.due > at+minStep) {
		return expiry{due: s.started, unseen: true, deadline: deadline{firedAt: at}}
	}
	e.deadline = deadline{asked: s.started, absolute: !s.relative, wallClock: offset != 0, slack: s.hard - s.soft, firedAt: at}
	return e
}

// endByExpiry ends the thread's wait with a timer's expiry, which became known at the time at.
func (t *thread) endByExpiry(e *expiry, at int64) {
	t.wait.deadline = e.deadline
	t.wait.unseen = e.unseen
	t.endWait(e.due, at)
}

func (w *Watcher) timerStarted(s *trace.Step) {
	var t *thread
	if s.Use != 0 {
		t = w.members.current(s)
	}
	if t == nil {
		delete(w.timers, s.Timer)
		return
	}
	if !t.history.last().running { // this is the first sight of it
		t.history.add(change{at: s.Time, cpu: int32(s.CPU), running: true})
	}
	if s.Use != trace.Sleep {
		w.startTimer(t, s)
		return
	}
	w.enterWait(t, s.Site, s.Time)
	t.wait.hasTimeout = true
	if pageOf(t.timeout.address) != pageOf(s.Timer) {
		w.forgetTimeout(t)
		w.sleeps[pageOf(s.Timer)] = t
	}
	t.timeout = timeout{setting: settingOf(s), address: s.Timer, armed: true}
}

// pageOf returns the page of a timeout's timer. That lies on its thread's stack in the kernel, which shares no page with another's.
// The kernel shifts the stack a little in each system call, so the address changes and the page seldom does.
func pageOf(address uint64) uint64 {
	const minPageSize = 4096
	return address / minPageSize
}

func (w *Watcher) forgetTimeout(t *thread) {
	if w.sleeps[pageOf(t.timeout.address)] == t {
		delete(w.sleeps, pageOf(t.timeout.address))
	}
}

func (w *Watcher) startTimer(t *thread, s *trace.Step) {
	tm := w.timers[s.Timer]
	if tm == nil {
		if len(w.timers) >= maxTimers {
			w.shedTimers()
		}
		tm = new(timer)
		w.timers[s.Timer] = tm
	}
	next := timer{setting: settingOf(s), use: s.Use, owner: t}
	if tm.use == s.Use {
		next.step = w.restarted(t, tm, s)
		next.site = tm.site
		next.awaited = tm.served
	}
	*tm = next
}

// restarted handles t's restart of the timer old in s, and returns the time from the old deadline to the new deadline.
//
// The kernel restarts a periodic timer when a thread takes its expiry. If that woke nobody, the thread was
// at work, and this is a wait without length. A program sets any other timer again at some time after it has taken the expiry.
func (w *Watcher) restarted(t *thread, old *timer, s *trace.Step) (step int64) {
	e := old.expiry
	if e.firedAt == 0 {
		return 0
	}
	if !s.Relative {
		step = s.Soft - old.soft
	}
	if old.served || e.unseen {
		return step
	}
	period := commonDivisor(step, old.step)
	// The kernel moves a periodic timer to its first deadline that has not passed.
	periodic := step > 0 && old.step > 0 && period >= minPeriod && e.due+step-s.Time <= period
	site := old.site
	if old.use == trace.Signal || site == (trace.Site{}) { // a signal's handler can break into the work anywhere
		site = s.Site
	}
	switch {
	case periodic:
		e.period = period
	case old.awaited && old.owner == t && t.wait.entered < e.firedAt:
		e.unseen = true
	default:
		return step
	}
	old.served = true
	w.enterWait(t, site, s.Time)
	t.endByExpiry(&e, s.Time)
	return step
}

func commonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// shedTimers makes room. The kernel does not tell of a timer's deletion, so the older half is forgotten.
func (w *Watcher) shedTimers() {
	var mean float64
	for _, tm := range w.timers {
		mean += float64(tm.started) / float64(len(w.timers))
	}
	maps.DeleteFunc(w.timers, func(_ uint64, tm *timer) bool {
		old := float64(tm.started) <= mean+1
		pending := tm.expiry.firedAt == 0 && w.clocks.latest(tm.soft, tm.started) > w.now
		w.lostTimers = w.lostTimers || (old && pending && tm.owner.row != nil)
		return old
	})
}

// timerPassed takes a timer that was due before it was started.
func (w *Watcher) timerPassed(s *trace.Step) {
	t := w.members.byID[s.Current]
	if t == nil {
		return
	}
	tm := w.timers[s.Timer]
	switch {
	case t.timeout.armed && t.timeout.address == s.Timer:
		e := w.expire(t.timeout.setting, w.clocks.nearest(t.timeout.soft, s.Time), s.Time)
		t.endByExpiry(&e, s.Time)
	case tm != nil && tm.owner == t:
		tm.expiry = w.expire(tm.setting, w.clocks.nearest(tm.soft, s.Time), s.Time)
	}
}

func (w *Watcher) timerExpired(s *trace.Step) {
	c := &w.cpus[s.CPU]
	c.beginExpiry(nil, s.Deferred)
	expire := func(set setting) expiry {
		e := w.expire(set, w.clocks.nearest(s.Now, s.Time), s.Time)
		if s.Deferred {
			e.timerTask = c.task
			e.timerCPU = int32(s.CPU)
		}
		return e
	}
	switch s.Use {
	case 0:
	case trace.Sleep:
		t := w.sleeps[pageOf(s.Timer)]
		if t != nil && t.timeout.armed && t.timeout.address == s.Timer {
			e := expire(t.timeout.setting)
			t.endByExpiry(&e, s.Time)
		}
	default:
		tm := w.timers[s.Timer]
		if tm != nil && tm.use == s.Use {
			tm.expiry = expire(tm.setting)
			c.beginExpiry(tm, s.Deferred)
		}
	}
}

// endByExpiringTimer ends the thread's wait with the timer whose function has woken it, if there is one.
func (w *Watcher) endByExpiringTimer(t *thread, s *trace.Step) (ended bool) {
	tm := w.cpus[s.CPU].expiring()
	if tm == nil || tm.served {
		return false
	}
	t.endByTimer(tm, s.Time)
	return true
}

func (t *thread) endByTimer(tm *timer, at int64) {
	tm.served = true
	tm.site = t.wait.site
	t.timer = tm
	t.endByExpiry(&tm.expiry, at)
}

// endByOverdueTimer ends t's wait with the timer that last woke t, if the timer was due by the time at and the trace lacks its expiry.
func (w *Watcher) endByOverdueTimer(t *thread, at int64) (ended bool) {
	tm := t.timer
	if tm == nil || tm.expiry.firedAt != 0 {
		return false
	}
	due := w.clocks.latest(tm.soft, tm.started)
	if due < t.wait.entered || due > at {
		return false
	}
	tm.expiry = w.expire(tm.setting, tm.soft-due, at)
	t.endByTimer(tm, at)
	return true
}

// endByOverdueTimeout ends the thread's wait with its timeout, if that should have expired by the time at.
func (w *Watcher) endByOverdueTimeout(t *thread, at int64) (ended bool) {
	set := t.timeout.setting
	if !t.timeout.armed {
		return false
	}
	due := w.clocks.latest(set.soft, set.started)
	if at-due <= set.hard-set.soft {
		return false
	}
	e := w.expire(set, set.soft-due, at)
	t.endByExpiry(&e, at)
	return true
}
