package watch

import (
	"maps"

	"github.com/takt/takt/internal/measure/trace"
)

// maxTimers bounds the timers that are followed at one time.
const maxTimers = 1 << 17

// A timer is one that the program has started.
type timer struct {
	wait
	owner      *thread // that started it
	use        trace.TimerUse
	soft, hard int64 // on its own clock
	step       int64 // from its previous deadline, if that expired; otherwise 0

	awaited bool // its previous expiry led to a cycle
	expired bool
	served  bool // it has led to a cycle
}

// A wait is a deadline that a thread has asked for.
type wait struct {
	started  int64
	sleep    bool  // and no timerfd or POSIX timer
	period   int64 // of a timer that has shown itself to be periodic, if that is the only way to know
	relative bool  // it is a sleep that was given as a length of time

	// These are known once the timer has expired.
	due      int64
	slack    int64
	firedAt  int64
	relay    trace.Task // as in cause.Spike
	overtook bool       // the thread was at other work, and came to the timer only now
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
	next := timer{owner: t, use: s.Use, soft: s.Soft, hard: s.Hard, wait: wait{started: s.Time}}
	t.activeAt = s.Time
	if s.Use == trace.Sleep {
		w.endSleep(t)
		w.endWork(t, s.Time)
		t.sleep = s.Timer
		next.sleep = true
		next.relative = s.Relative
	} else {
		next.awaited = w.timers[s.Timer].served
		next.step = w.restarted(t, s)
	}
	if len(w.timers) >= maxTimers {
		w.shedTimers()
	}
	w.timers[s.Timer] = next
}

// restarted takes a timerfd or a POSIX timer that is started again, and returns the step from its last deadline.
//
// The kernel restarts a periodic one when a thread takes its expiry. If that woke nobody, the thread
// was at other work, and this is its cycle.
func (w *Watcher) restarted(t *thread, s *trace.Step) (step int64) {
	old := w.timers[s.Timer]
	if old.use != trace.Notify {
		return 0
	}
	woke := s.Time
	if !old.expired {
		old.due = w.clocks.latest(old.soft, old.started)
		if t.wokeUnseen < max(old.due, old.started) || old.started < w.clocks.steppedAt {
			return 0
		}
		woke = t.wokeUnseen
	}
	step = s.Soft - old.soft
	if s.Relative {
		step = 0
	}
	period := commonDivisor(step, old.step)
	// The kernel moves a periodic timer to its first deadline that has not passed.
	periodic := step > 0 && old.step > 0 && period >= shortestPeriod && old.due+step-s.Time <= period
	switch {
	case old.served:
	case periodic:
		old.overtook = old.expired
		old.period = period
		w.cycle(t, &old.wait, woke)
	case old.awaited && old.owner == t && t.sleptAt < old.firedAt:
		w.countUnseen(t, old.due, s.Time)
	}
	return step
}

func commonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// shedTimers makes room. The kernel does not tell of a timer's deletion, so the oldest are forgotten.
func (w *Watcher) shedTimers() {
	var mean float64
	for _, t := range w.timers {
		mean += float64(t.started) / float64(len(w.timers))
	}
	lost := false
	maps.DeleteFunc(w.timers, func(_ uint64, t timer) bool {
		old := float64(t.started) <= mean+1
		lost = lost || (old && !t.expired && t.owner.row != nil && w.clocks.latest(t.soft, t.started) > w.now)
		return old
	})
	if lost {
		w.addUnseen("The program had more than %d timers, so some went unseen.", maxTimers)
	}
}

// timerPassed takes a timer that was due before it was started.
func (w *Watcher) timerPassed(s *trace.Step) {
	t, ok := w.timers[s.Timer]
	if ok && t.owner.id == s.Current {
		w.expire(s.Timer, &t, w.clocks.nearest(t.soft, s.Time), s.Time)
	}
}

func (w *Watcher) timerExpired(s *trace.Step) {
	c := &w.cpus[s.CPU]
	c.beginExpiry(0, s.Deferred)
	if s.Use == 0 {
		return
	}
	t, ok := w.timers[s.Timer]
	if !ok || t.use != s.Use {
		return
	}
	if s.Deferred {
		t.relay = c.task
	}
	w.expire(s.Timer, &t, w.clocks.nearest(s.Now, s.Time), s.Time)
	if t.use == trace.Notify {
		c.beginExpiry(s.Timer, s.Deferred)
	}
}

// expire fixes a timer's deadline, now that its clock is known to be so far ahead.
func (w *Watcher) expire(address uint64, t *timer, offset, at int64) {
	t.due = t.soft - offset
	t.slack = t.hard - t.soft
	t.firedAt = at
	t.expired = true
	// A step of the clock leaves it unknown when the deadline was.
	t.served = offset != 0 && (t.started < w.clocks.steppedAt || t.due > at+leastStep)
	if t.served {
		t.owner.interrupt()
		t.owner.activeAt = at
	}
	// A deadline that had passed as it was set makes the thread that set it late.
	if !t.served && (t.use == trace.Sleep || (t.due <= t.started && t.owner.trail.last().running)) {
		t.served = true
		w.becomeDue(t.owner, &t.wait, at)
	}
	if t.use == trace.Sleep {
		w.endSleep(t.owner)
	} else {
		w.timers[address] = *t
	}
}

// notified takes a thread that a timer's function has woken.
func (w *Watcher) notified(t *thread, address uint64, at int64) {
	expired, ok := w.timers[address]
	if !ok || expired.served || t.isDue {
		return
	}
	expired.served = true
	w.timers[address] = expired
	w.becomeDue(t, &expired.wait, at)
}

// becomeDue begins a thread's cycle as soon as it runs.
func (w *Watcher) becomeDue(t *thread, expired *wait, at int64) {
	if t.trail.last().running {
		w.cycle(t, expired, at)
		return
	}
	t.due = *expired
	t.isDue = true
}

// sleepInterrupted takes a sleep that something other than its timer has ended. That is no cycle, unless the timer was overdue by then.
func (w *Watcher) sleepInterrupted(t *thread, at int64) {
	sleep := w.timers[t.sleep]
	due := w.clocks.latest(sleep.soft, sleep.started)
	if sleep.owner == t && at-due > sleep.hard-sleep.soft {
		w.expire(t.sleep, &sleep, sleep.soft-due, at)
		return
	}
	t.abandoned = due
	t.activeAt = at
	w.endSleep(t)
}

func (w *Watcher) endSleep(t *thread) {
	if t.sleep != 0 && w.timers[t.sleep].owner == t {
		delete(w.timers, t.sleep)
	}
	t.sleep = 0
}
