package record

import (
	"sync/atomic"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker"
)

// taskRing is the size of a task's ring: how many samples can wait while a snapshot has locked the figures.
const taskRing = 1 << 12

// A task is the recording of one wrapped callback.
type task struct {
	recording
	newestCall
	handle *ticker.Handle // the task's handle in its loop; nil if no loop in this process has called the task

	wrapper  *wrapper     // nil if the task runs in an isolated job
	job      *job         // nil unless the task runs in an isolated job
	callers  atomic.Int32 // the number of calls under way; negative after detach
	retiring bool         // marked to be retired (see Set); guarded by the set's mu
}

func newTask(name string, figures *account.Account) *task {
	return &task{recording: recording{name: name, figures: figures, waiting: figures.Ring}}
}

// leave records the call k, which has ended at now. Unless a snapshot has set busy, it also adds a bounded number of waiting
// samples to the figures.
func (t *task) leave(k *ticker.Tick, now int64) {
	s := t.sample(now, k.Rate)
	t.figures.Ring.Push(&s)
	if !t.busy.CompareAndSwap(false, true) {
		return
	}
	defer t.busy.Store(false)
	t.rate = k.Rate
	t.handle = k.Handle
	t.settings.check()
	if t.calls.Load() == 1 {
		return // the first call is already slow from cold caches, so the next call collects its sample
	}
	t.collect()
}

// called reports whether a call has begun. Until it reports true, the first call may still be initializing the task's fields.
func (t *task) called() bool { return t.calls.Load() > 0 }

// unused reports whether the task has no calls and no faults to report.
func (t *task) unused() bool {
	return !t.called() && (t.job == nil || (t.job.Lost == 0 && !t.job.Died))
}

// ended reports whether the task will make no more calls.
func (t *task) ended() bool {
	if t.job != nil {
		return t.job.ended
	}
	return t.called() && t.handle != nil && t.handle.Ended()
}

// retire marks the task as retiring, if it has ended or was never called. The caller must hold the set's mu and have set busy.
func (t *task) retire() {
	t.retiring = t.ended() || t.unused()
	if t.job != nil {
		t.job.uncalled = 0
	}
}

// overdue returns how long the task's oldest unserved deadline has waited, in ns.
func (t *task) overdue() int64 {
	switch {
	case t.job != nil:
		return int64(t.job.overdue)
	case t.handle != nil:
		return int64(t.handle.Overdue())
	}
	return 0
}

// LongWait implements [Source].
func (t *task) LongWait() int64 {
	if !t.called() || t.ended() {
		return 0
	}
	return overPeriod(t.overdue(), t.rate)
}

// Thread implements [Source].
func (t *task) Thread() result.Thread {
	if !t.called() {
		return result.NewThread(t.name)
	}
	return t.thread()
}

// Snapshot implements [Source].
func (t *task) Snapshot(final bool) Snapshot {
	s := Snapshot{Figures: t.figures}
	if t.called() {
		s = t.buildSnapshot().snapshot(t.name)
	}
	if t.job != nil {
		s.Faults = t.job.Faults(t.name)
		s.addGroupNotes(t.name, final, t.job.uncalled, t.job.reused)
	}
	s.Faults = append(s.Faults, t.settings.faults(t.name)...)
	return s
}

// buildSnapshot returns a builder that has counted the task's unserved deadlines.
func (t *task) buildSnapshot() *snapshotBuilder {
	b := t.newSnapshotBuilder(t.figures.Stats.Latency.Extent.Max)
	if t.job != nil {
		b.length = t.job.endedLength
	}
	overdue := t.overdue()
	stalled := b.stalled(overdue)
	if t.calls.Load() == t.figures.Cycles()+1 {
		b.addCall(t.sample(int64(t.clock.Now()), t.rate), stalled)
	}
	if b.figures.Stats.Cycles == 0 {
		return &b
	}
	newest := b.figures.Stats.Newest
	b.extendTo(newest.End())
	if stalled {
		b.addUnserved(newest.Due, t.rate, overdue)
	}
	return &b
}
