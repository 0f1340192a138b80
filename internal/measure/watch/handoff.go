package watch

import "github.com/takt/takt/internal/measure/trace"

// This file detects a thread that hands the work of its cycles to new threads, as the C library does for a SIGEV_THREAD timer. Those
// threads make no cycles, so their work is in no figure. It does no harm if the starter waits for them, since that wait is its work.

// handoffs is what is known of the threads that one thread, their starter, has started.
type handoffs struct {
	latest *thread // the thread that the starter last started in its current cycle; nil if there is none
	cycles int64   // the number of cycles in which it started a thread that made no cycles
	// inside and outside are how long those threads lived before and after the end of those cycles, in ns.
	inside, outside int64
}

// An origin says how a thread was started. It is zero unless the thread was the last that its starter started in some cycle.
type origin struct {
	starter   *thread
	startedAt int64
	cycleEnd  int64 // when the starter was back in its main wait; 0 if it has not been
}

// threadStarted handles the step s, in which a thread creates another thread or a process.
func (w *Watcher) threadStarted(s *trace.Step) {
	starter := w.members.byTID[s.ParentTID]
	if starter == nil || starter.pid != s.PID || !starter.main.found {
		return
	}
	if earlier := starter.handoffs.latest; earlier != nil {
		earlier.origin = origin{}
	}
	started := w.members.thread(s.PID, s.TID)
	if started != nil {
		started.origin = origin{starter: starter, startedAt: s.Time}
	}
	starter.handoffs.latest = started
}

// endCycle records that the starter is back in its main wait at the time at.
func (h *handoffs) endCycle(at int64) {
	if h.latest != nil {
		h.latest.origin.cycleEnd = at
		h.latest = nil
	}
}

// countHandoff adds the life of t, which made no cycles and was observed until the time at, to the handoffs of its starter.
func (t *thread) countHandoff(at int64) {
	o := t.origin
	if o.starter == nil {
		return
	}
	cycleEnd := at
	if o.cycleEnd != 0 {
		cycleEnd = o.cycleEnd
	}
	h := &o.starter.handoffs
	h.cycles++
	h.inside += cycleEnd - o.startedAt
	h.outside += at - cycleEnd
}

// checkHandoffs marks a row as unable to pass if its thread started another thread in most cycles, and those threads lived mostly
// outside its cycles. A thread that the Target names is judged as it is. Call checkHandoffs once all threads have been closed.
func (w *Watcher) checkHandoffs() {
	for _, r := range w.rows.all {
		if r.thread == nil || r.named {
			continue
		}
		h := &r.thread.handoffs
		if 2*h.cycles > r.thread.cycles.count && h.outside > h.inside {
			const text = "leaves the work of its cycles to new threads, which cannot be measured; to judge it without them, choose it with --thread"
			r.cannotAccount(text)
		}
	}
}
