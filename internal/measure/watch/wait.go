package watch

import "github.com/takt/takt/internal/measure/trace"

// A wait is one time that a thread has waited. If its deadline had passed already, it has no length.
type wait struct {
	site    trace.Site
	entered int64 // when the thread went to wait
	due     int64 // the deadline, or the time of the event that ended the wait
	start   int64 // when the thread ran again
	cpu     int32 // on which it did

	object     object // zero if the thread did not sleep
	hasTimeout bool
	realTime   bool  // the thread had a real-time priority
	abandoned  int64 // the deadline of its timeout, if an event came first
	// unseen says that the trace does not show how late the thread was. due and start are the earliest and the latest possible.
	unseen bool

	deadline // zero if an event ended the wait
}

// A deadline describes the timer that ended a wait.
type deadline struct {
	asked     int64 // when the timer was set
	absolute  bool  // it was given as a time, and not as a length
	wallClock bool
	period    int64 // of a timer that has shown itself to be periodic, if that is the only way to know
	slack     int64

	firedAt   int64
	timerTask trace.Task // as in cause.Spike
	timerCPU  int32
}

func (wt *wait) byTimer() bool { return wt.asked != 0 }

// wake returns how late the thread is known to have been.
func (wt *wait) wake() int64 {
	if wt.unseen {
		return 0
	}
	return wt.start - wt.due
}

// A phase says how far a thread has come with its latest wait.
type phase uint8

const (
	noWait   phase = iota // none is known
	entering              // it has set its timeout, and has not yet gone to sleep
	asleep
	woken   // it has yet to run
	resumed // it has run since
)

// enterWait records that t begins a wait at site, at the time at. It first completes t's previous wait.
func (w *Watcher) enterWait(t *thread, site trace.Site, at int64) {
	w.completeWait(t)
	if t.main.isAt(site) {
		w.endCycle(t, at)
	}
	t.wait = wait{site: site, entered: at, realTime: t.isRealTime()}
	t.phase = entering
	t.stopped = false
	t.timeout.armed = false
}

// completeWait passes on the thread's latest wait, whose start can no longer change.
func (w *Watcher) completeWait(t *thread) {
	switch t.phase {
	case entering: // it ended before the thread slept
		t.wait.due = t.wait.entered
		t.wait.start = t.wait.entered
		t.wait.cpu = t.history.last().cpu
	case resumed:
	default:
		return
	}
	t.phase = noWait
	w.takeWait(t, &t.wait)
}

// endWait takes the deadline or the event, at due, that ends the thread's wait. at is when that became known.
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
	if t.stopped && wt.abandoned != 0 { // a stop makes a thread with a timeout late only from its deadline on
		wt.due = min(wt.abandoned, at)
	}
	wt.start = max(at, wt.due)
	wt.cpu = t.history.last().cpu
	t.phase = resumed
}
