package watch

import "github.com/takt/takt/internal/measure/trace"

// This file measures work that a thread hands to new threads, as the C library does for a SIGEV_THREAD timer. The thread that
// creates them, their starter, may be back in its main wait long before they end, so its own figures are only lower bounds.

// handoffs sums up the threads that one thread has started within its cycles.
type handoffs struct {
	// ended is how many have ended. Unless the starter has deadlines, it leaves out threads with cycles of their own, such as a server's
	// thread for a connection.
	ended int64
	// outlived is how many had ended when the starter began its latest cycle. The threads of a pool end only with the program.
	outlived int64
	// maxFinish is the longest time from when such a cycle was due until the thread that it started had ended, in ns.
	maxFinish int64
}

// An origin says how a thread was started. It is zero if the trace does not show that.
type origin struct {
	starter *thread
	due     int64      // when the starter's cycle was due
	inCycle bool       // the starter's main wait was known
	site    trace.Site // where the starter had last waited
}

// threadStarted handles the step s, in which a thread creates another thread or a process.
func (w *Watcher) threadStarted(s *trace.Step) {
	starter := w.members.byTID[s.ParentTID]
	if starter == nil || starter.pid != s.PID || starter.wait.due == 0 {
		return
	}
	o := origin{starter: starter, due: starter.wait.due, inCycle: starter.main.found, site: starter.wait.site}
	if starter.cycles.open {
		o.due = starter.cycles.current.due
	}
	started := w.members.thread(s.PID, s.TID)
	if started != nil {
		started.origin = o
	}
}

// countHandoff adds t, which was observed until the time at, to the handoffs of its starter. A thread from the starter's start-up is
// left out.
func (t *thread) countHandoff(at int64) {
	o := t.origin
	if o.starter == nil || (!o.inCycle && !o.starter.main.isAt(o.site)) {
		return
	}
	h := &o.starter.handoffs
	if !t.main.found || o.starter.cycles.hasGrid() {
		h.ended++
	}
	h.maxFinish = max(h.maxFinish, at-o.due)
}

// handoffFinish returns the value for [result.Watched.StartedFinish]. It is 0 if the row's thread starts other threads only now and
// then, as for jobs in the background, or if the Target names it.
func (r *row) handoffFinish() int64 {
	const maxCyclesPerThread = 4
	if r.thread == nil || r.named || maxCyclesPerThread*r.thread.handoffs.outlived < r.thread.cycles.count {
		return 0
	}
	return r.thread.handoffs.maxFinish
}
