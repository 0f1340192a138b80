package watch

import "github.com/takt/takt/internal/measure/trace"

// A wait records one sleep of a thread, from when the thread begins to wait until it runs again. If the deadline had passed already,
// the thread does not sleep, and the wait has zero length.
type wait struct {
	site      trace.Site // where in its program the thread waited
	enteredAt int64      // when the thread began to wait
	due       int64      // when the thread should have resumed: the timer's deadline, or the time of the event that ended the wait
	resumedAt int64      // when the thread ran again
	cpu       int32      // the CPU on which the thread ran again; negative if unknown

	object       object // what the thread waited for; zero if it did not sleep
	hasTimeout   bool
	realTime     bool  // the thread had a real-time priority
	cancelledDue int64 // the deadline of the wait's timeout, if an event ended the wait first; otherwise 0
	// latencyUnknown says that the trace does not show how late the thread was. due is then the earliest possible time, and
	// resumedAt the latest.
	latencyUnknown bool

	wakeTimer // zero if an event, and not a timer, ended the wait
}

// A wakeTimer describes the timer that ended a wait.
type wakeTimer struct {
	armedAt   int64 // when the timer was set
	absolute  bool  // the timer was set to a point in time, and not to a duration
	wallClock bool  // the timer's clock has an offset from the monotonic clock
	// period is set only if the timer is periodic, and had already expired when the thread came to wait. The thread may then have
	// skipped deadlines, and the gaps between its deadlines would not give the period.
	period int64
	slack  int64 // how long after the deadline the kernel was allowed to fire the timer

	firedAt   int64      // when the timer expired
	timerTask trace.Task // the task in which the timer expired; zero if it expired in an interrupt
	timerCPU  int32      // the CPU on which timerTask ran
}

// byTimer reports whether a timer with a known deadline ended the wait.
func (wt *wait) byTimer() bool { return wt.armedAt != 0 }

// wakeLatency returns the time from when the thread was due until it ran again, or 0 if that is unknown.
func (wt *wait) wakeLatency() int64 {
	if wt.latencyUnknown {
		return 0
	}
	return wt.resumedAt - wt.due
}

// A phase is the state of a thread's latest wait.
type phase uint8

const (
	noWait   phase = iota // no wait is known, or the latest wait has been completed
	entering              // the thread has set its timeout, and is not yet asleep
	asleep
	woken   // the wait has ended, and the thread has yet to run
	resumed // the thread has run since the wait ended
)

// enterWait records that t begins a wait at site, at the time at. It first completes t's previous wait.
func (w *Watcher) enterWait(t *thread, site trace.Site, at int64) {
	w.completeWait(t)
	if t.main.isAt(site) {
		w.endCycle(t, at)
	}
	t.wait = wait{site: site, enteredAt: at, realTime: t.isRealTime()}
	t.phase = entering
	t.stopped = false
	t.timeout.armed = false
}

// completeWait passes t's latest wait to handleWait, unless t is still asleep or has yet to run. Call it only once the wait's
// resumedAt can no longer change: see [thread.isReturning].
func (w *Watcher) completeWait(t *thread) {
	switch t.phase {
	case entering: // the wait ended before the thread slept
		t.wait.due = t.wait.enteredAt
		t.wait.resumedAt = t.wait.enteredAt
		t.wait.cpu = t.history.last().cpu
	case resumed:
	default:
		return
	}
	t.phase = noWait
	w.handleWait(t, &t.wait)
}

// endWait ends t's wait. due is the timer's deadline, or the time of the event that woke t. at is when the trace showed the end. If t
// is still on a CPU, it resumes at that time.
func (t *thread) endWait(due, at int64) {
	t.wait.due = due
	t.timeout.armed = false
	t.phase = woken
	if t.history.last().running {
		t.resume(at)
	}
}

// resume records that t, which was woken, runs again at the time at.
func (t *thread) resume(at int64) {
	wt := &t.wait
	// A stop signal or a freezer woke the thread before its timeout. Count lateness from the timeout's deadline, not from that
	// wake-up.
	if t.stopped && wt.cancelledDue != 0 {
		wt.due = min(wt.cancelledDue, at)
	}
	wt.resumedAt = max(at, wt.due)
	wt.cpu = t.history.last().cpu
	t.phase = resumed
}
