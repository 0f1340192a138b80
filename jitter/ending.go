package jitter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/internal/machine"
)

const (
	// workPatience is how long the last cycles may take once the window has closed, on
	// top of workAllowance times their work: one under way and one overdue, on a busy CPU.
	workPatience  = time.Second
	workAllowance = 8
	// threadPatience is how long a thread may take to return once it has nothing left to do.
	threadPatience = time.Second
)

// stopThreads ends the sampling. If the run is whole, the last cycles finish their work:
// cut short, it would be only a lower bound. It gives up on a thread that does not run.
func (r *Run) stopThreads(ctx context.Context, whole bool) (err error) {
	for _, t := range r.threads {
		t.method.stop()
	}
	if whole && r.config.Work > 0 {
		if r.config.Duration == 0 { // ctx has ended it, and someone is waiting
			err = r.awaitThreads(nil, workPatience)
		} else {
			err = r.awaitThreads(ctx.Done(), workPatience+workAllowance*r.config.Work)
		}
	}
	for _, t := range r.threads {
		if t.job != nil {
			t.job.Abandon()
		}
	}
	return errors.Join(err, r.awaitThreads(nil, threadPatience))
}

// awaitThreads waits for the threads to return, for so long or until giveUp is closed.
func (r *Run) awaitThreads(giveUp <-chan struct{}, patience time.Duration) (err error) {
	// Counting ticks leaves out any time in which the whole process was stopped.
	const tick = 50 * time.Millisecond
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	expired := false
	for _, t := range r.threads {
		for !t.returned && (!expired || len(t.done) > 0) {
			select {
			case errThread := <-t.done:
				err = errors.Join(err, errThread)
				r.mu.Lock()
				t.returned = true
				r.mu.Unlock()
			case <-ticks.C:
				patience -= tick
				expired = expired || patience <= 0
			case <-giveUp:
				expired = true
			}
		}
	}
	return err
}

// closeWindow makes the figures final, with every deadline of the window in them.
func (r *Run) closeWindow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.threads {
		now := r.now()
		if t.hasFigures() {
			t.drain(r.end)
		}
		if t.poll != nil {
			t.poll.collect(t, true)
		}
		t.final = true
		t.hasUsage = t.returned
		if t.failure.Load() != nil {
			r.disturbed = true
			r.note("%s", *t.failure.Load())
			continue
		}
		if t.check.Changed() {
			r.disturbed = true
			r.note("%s", t.change())
			continue
		}
		if !t.returned {
			t.stuckAt = now
		}
		if t.hotplug.WentOffline() {
			r.disturbed = true
			r.note("CPU %v went offline during the run.", t.settings.CPUs)
		}
		if t.hasFigures() {
			r.closeFigures(t, now)
		}
	}
}

// closeFigures accounts for what the thread still owed at now.
func (r *Run) closeFigures(t *thread, now int64) {
	if t.stats.Unfinished > 0 {
		r.note("%s", cutShortNote(t.name()))
	}
	served := t.stats.Latency.Extent.Count + t.ring.Dropped().Latency.Count
	oldest, newest, count := t.unserved(served, t.stats.Newest.End(), r.end)
	if count > 0 {
		t.keep(t.addUnserved(oldest, newest, count, now))
		t.explain()
		r.note("%s", unservedNote(t.name(), count, now-oldest))
	}
}

// unserved returns the deadlines before end that are in none of the thread's samples.
// Those samples cover served deadlines, and the newest of them ended at until.
func (t *thread) unserved(served, until, end int64) (oldest, newest, count int64) {
	if t.poll != nil { // what it can owe is the gap that it is in
		from := max(t.poll.meter.Until(), until, t.begin)
		if t.stuckAt == 0 || from >= end {
			return 0, 0, 0
		}
		return from, from, 1
	}
	if t.relative {
		next := max(until, t.firstDeadline()) + int64(t.rate().Offset(1))
		if t.stuckAt == 0 || next >= end {
			return 0, 0, 0
		}
		return next, next, 1
	}
	first := t.grid.First(t.firstDeadline()) + served
	last := t.grid.Last(end - 1)
	return t.grid.At(first), t.grid.At(last), last - first + 1
}

func cutShortNote(name string) string {
	return fmt.Sprintf("The last work of %s had not ended with the run. It counts with the time that it had taken by then.", name)
}

func unservedNote(name string, count, longest int64) string {
	return fmt.Sprintf("%s left its last %v deadlines unserved. They count as missed, with the time that they had waited: up to %v.",
		name, Count(count), Nanos(longest))
}

// freeStuckThreads lets the threads that never returned use the other CPUs. Starved by a task
// of higher priority they would stay for good, and even keep the process from exiting.
func (r *Run) freeStuckThreads() error {
	stuck := false
	for _, t := range r.threads {
		if !t.returned && len(t.config.CPUs) > 0 {
			stuck = true
			machine.MoveThread(t.settings.TID, r.root.CPUList("online").Without(t.config.CPUs))
		}
	}
	if !stuck {
		return nil
	}
	return r.awaitThreads(nil, threadPatience)
}
