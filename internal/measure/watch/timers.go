package watch

import (
	"maps"

	"github.com/takt/takt/internal/measure/trace"
)

// This file finds the deadlines of waits, from the timers that end them.

// maxTimers bounds the timerfds and POSIX timers that are tracked at one time.
const maxTimers = 1 << 16

// A timerSetting holds the values with which a kernel timer (hrtimer) was started.
type timerSetting struct {
	armedAt    int64 // when the timer was started
	soft, hard int64 // the deadline, and the deadline plus the timer slack, on the timer's own clock
	relative   bool  // the timer was set to a duration, and not to a point in time
}

func settingOf(s *trace.Step) timerSetting {
	return timerSetting{armedAt: s.Time, soft: s.Soft, hard: s.Hard, relative: s.Relative}
}

// A timeout is the timer of one wait, as in nanosleep, a futex or poll.
type timeout struct {
	timerSetting
	address uint64 // the kernel address of the timer
	armed   bool   // the timer can still end the thread's latest wait
}

// A timer is a timerfd or a POSIX timer. It wakes whichever thread waits for it, if one does.
type timer struct {
	timerSetting
	use   trace.TimerUse
	owner *thread    // the thread that last started the timer
	site  trace.Site // the site of the last wait that the timer ended; zero if it has ended none
	step  int64      // the time from the previous deadline to this one; 0 unless the previous expired and this one is absolute

	expiry         expiry // zero until the timer has expired
	served         bool   // expiry has ended a wait
	previousServed bool   // the previous expiry ended a wait
}

// An expiry describes a timer that has expired. Only at that point is the timer's clock known.
type expiry struct {
	wakeTimer
	due            int64 // the deadline on the monotonic clock
	latencyUnknown bool  // the deadline is unknown, as after a step of the timer's clock; due is the earliest possible
}

// expire returns the expiry, at the time at, of a timer with the setting s. The timer's clock is offset ahead of the monotonic clock.
func (w *Watcher) expire(s timerSetting, offset, at int64) expiry {
	e := expiry{due: s.soft - offset}
	if offset != 0 && (s.armedAt < w.clocks.steppedAt || e.due > at+minStep) {
		return expiry{due: s.armedAt, latencyUnknown: true, wakeTimer: wakeTimer{firedAt: at}}
	}
	e.wakeTimer = wakeTimer{armedAt: s.armedAt, absolute: !s.relative, wallClock: offset != 0, slack: s.hard - s.soft, firedAt: at}
	return e
}

// endByExpiry ends t's wait with the expiry e, which the trace showed at the time at.
func (t *thread) endByExpiry(e *expiry, at int64) {
	t.wait.wakeTimer = e.wakeTimer
	t.wait.latencyUnknown = e.latencyUnknown
	t.endWait(e.due, at)
}

// timerStarted handles the start of any timer. If it is the timeout of one of the program's threads, that thread begins a wait.
func (w *Watcher) timerStarted(s *trace.Step) {
	var t *thread
	if s.Use != 0 {
		t = w.members.current(s)
	}
	if t == nil {
		delete(w.timers, s.Timer)
		return
	}
	if !t.history.last().running { // the trace has not yet shown the thread getting this CPU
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
		w.timeoutOwners[pageOf(s.Timer)] = t
	}
	t.timeout = timeout{timerSetting: settingOf(s), address: s.Timer, armed: true}
}

// pageOf returns the page number of address, the address of a timeout's timer. The page identifies the thread, because such a timer
// lies on the thread's kernel stack, and stacks share no page. The kernel shifts the stack a little in each system call, so the
// address changes but the page seldom does.
func pageOf(address uint64) uint64 {
	const minPageSize = 4096
	return address / minPageSize
}

func (w *Watcher) forgetTimeout(t *thread) {
	if w.timeoutOwners[pageOf(t.timeout.address)] == t {
		delete(w.timeoutOwners, pageOf(t.timeout.address))
	}
}

// startTimer records that t starts or restarts a timerfd or a POSIX timer in s.
func (w *Watcher) startTimer(t *thread, s *trace.Step) {
	tm := w.timers[s.Timer]
	if tm == nil {
		if len(w.timers) >= maxTimers {
			w.evictTimers()
		}
		tm = new(timer)
		w.timers[s.Timer] = tm
	}
	next := timer{timerSetting: settingOf(s), use: s.Use, owner: t}
	if tm.use == s.Use {
		next.step = w.restarted(t, tm, s)
		next.site = tm.site
		next.previousServed = tm.served
	}
	*tm = next
}

// restarted handles t's restart of the timer old in s. It returns the time from the old deadline to the new deadline, or 0 if the old
// deadline did not expire or the new one is relative.
//
// The kernel restarts a periodic timer when a thread consumes its expiry. If the expiry woke no thread, t was working at the time,
// and restarted records a wait of zero length. A one-shot timer is restarted by the program, at an unknown time after it has consumed
// the expiry, so the latency of such a wait is unknown.
func (w *Watcher) restarted(t *thread, old *timer, s *trace.Step) (step int64) {
	e := old.expiry
	if e.firedAt == 0 {
		return 0
	}
	if !s.Relative {
		step = s.Soft - old.soft
	}
	if old.served || e.latencyUnknown {
		return step
	}
	period := commonDivisor(step, old.step)
	// The kernel moves a periodic timer to its first deadline that has not passed.
	periodic := step > 0 && old.step > 0 && period >= minPeriod && e.due+step-s.Time <= period
	site := old.site
	if old.use == trace.Signal || site == (trace.Site{}) { // a signal handler can interrupt the work anywhere
		site = s.Site
	}
	switch {
	case periodic:
		e.period = period
	case old.previousServed && old.owner == t && t.wait.enteredAt < e.firedAt:
		e.latencyUnknown = true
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

// evictTimers forgets the older half of w.timers, to make room. The trace does not show when a timer is deleted.
func (w *Watcher) evictTimers() {
	var mean float64
	for _, tm := range w.timers {
		mean += float64(tm.armedAt) / float64(len(w.timers))
	}
	maps.DeleteFunc(w.timers, func(_ uint64, tm *timer) bool {
		old := float64(tm.armedAt) <= mean+1
		pending := tm.expiry.firedAt == 0 && w.clocks.latestMonotonic(tm.soft, tm.armedAt) > w.now
		w.lostTimers = w.lostTimers || (old && pending && tm.owner.row != nil)
		return old
	})
}

// timerAlreadyDue handles a timer whose deadline had passed when it was started. The trace will show no expiry for it.
func (w *Watcher) timerAlreadyDue(s *trace.Step) {
	t := w.members.byKernelTID[s.Current]
	if t == nil {
		return
	}
	tm := w.timers[s.Timer]
	switch {
	case t.timeout.armed && t.timeout.address == s.Timer:
		e := w.expire(t.timeout.timerSetting, w.clocks.guessOffset(t.timeout.soft, s.Time), s.Time)
		t.endByExpiry(&e, s.Time)
	case tm != nil && tm.owner == t:
		tm.expiry = w.expire(tm.timerSetting, w.clocks.guessOffset(tm.soft, s.Time), s.Time)
	}
}

// timerExpired handles the expiry of any timer. A timeout ends its thread's wait at once. A timerfd or a POSIX timer ends a wait only
// when its callback wakes a thread: see endByExpiringTimer.
func (w *Watcher) timerExpired(s *trace.Step) {
	c := &w.cpus[s.CPU]
	c.beginExpiry(nil, s.Deferred)
	expire := func(set timerSetting) expiry {
		e := w.expire(set, w.clocks.guessOffset(s.Now, s.Time), s.Time)
		if s.Deferred {
			e.timerTask = c.task
			e.timerCPU = int32(s.CPU)
		}
		return e
	}
	switch s.Use {
	case 0:
	case trace.Sleep:
		t := w.timeoutOwners[pageOf(s.Timer)]
		if t != nil && t.timeout.armed && t.timeout.address == s.Timer {
			e := expire(t.timeout.timerSetting)
			t.endByExpiry(&e, s.Time)
		}
	default:
		tm := w.timers[s.Timer]
		if tm != nil && tm.use == s.Use {
			tm.expiry = expire(tm.timerSetting)
			c.beginExpiry(tm, s.Deferred)
		}
	}
}

// endByExpiringTimer ends t's wait with the timer whose callback caused the wake-up s. It reports whether there is such a timer.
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

// endByOverdueTimer ends t's wait with the timer that last woke t, if the timer was due by the time at and the trace lacks its
// expiry. It reports whether it ended the wait.
func (w *Watcher) endByOverdueTimer(t *thread, at int64) (ended bool) {
	tm := t.timer
	if tm == nil || tm.expiry.firedAt != 0 {
		return false
	}
	due := w.clocks.latestMonotonic(tm.soft, tm.armedAt)
	if due < t.wait.enteredAt || due > at {
		return false
	}
	tm.expiry = w.expire(tm.timerSetting, tm.soft-due, at)
	t.endByTimer(tm, at)
	return true
}

// endByOverdueTimeout ends t's wait with its timeout, if the timeout should have expired by the time at. It reports whether it ended
// the wait.
func (w *Watcher) endByOverdueTimeout(t *thread, at int64) (ended bool) {
	set := t.timeout.timerSetting
	if !t.timeout.armed {
		return false
	}
	due := w.clocks.latestMonotonic(set.soft, set.armedAt)
	if at-due <= set.hard-set.soft {
		return false
	}
	e := w.expire(set, set.soft-due, at)
	t.endByExpiry(&e, at)
	return true
}
