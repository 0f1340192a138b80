package jitter

import (
	"fmt"

	"github.com/takt/takt/internal/jobs"
	"github.com/takt/takt/internal/measure/record"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// A Recorder measures a program's own callbacks: latency, work time, overruns and
// missed ticks. The zero value works, and its methods are safe for concurrent use.
// It has no goroutine, and needs no closing.
type Recorder struct {
	// Clock times the work. By default that is the clock of the task's loop or, for any of the kernel's, the monotonic one.
	Clock ticker.Clock

	recorder record.Recorder
	runningJobs
}

// runningJobs has this name so that the field which embeds it is not exported.
type runningJobs = jobs.Running

// jobsNotEnded returns a note for each isolated job that still runs. Behind a user's own isolate.Recorder, only their records tell of them.
func (r *Recorder) jobsNotEnded() (notes []string) {
	for _, name := range jobs.Names(&r.runningJobs) {
		notes = append(notes, fmt.Sprintf("The job %s had not ended; wait for it first.", name))
	}
	if len(notes) == 0 {
		return r.recorder.Tasks.RunningJobs()
	}
	return notes
}

// clockOf returns the clock on which to time a task.
func (r *Recorder) clockOf(task *ticker.Handle) ticker.Clock {
	if r.Clock != nil {
		return r.Clock
	}
	if task == nil {
		return ticker.Monotonic
	}
	switch task.Clock() {
	case ticker.Boot, ticker.Realtime, ticker.TAI: // these can jump, and cost a system call
		return ticker.Monotonic
	}
	return task.Clock()
}

// Wrap returns a callback that records each call of do, under the given name.
// Recording neither allocates nor blocks, and costs a call a few microseconds at most.
// Use each wrapper for one task; it takes about 3 MB until [Recorder.Retire]. For many tasks, see [Recorder.Group].
func (r *Recorder) Wrap(name string, do func(ticker.Tick) error) func(ticker.Tick) error {
	return r.recorder.Tasks.Wrap(name, r.clockOf, do)
}

// Record takes a call that an isolated job has made. It makes a Recorder an [isolate.Recorder]:
// put it in [isolate.Config], and wrap the job's callbacks with [isolate.Child.Wrap] or [isolate.Group.Wrap].
func (r *Recorder) Record(c isolate.Call) { r.recorder.Record(c) }

// A Group records many tasks as one [Thread]. They may have different rates, and run on different loops.
// Limits judge them together, so one bad task can hide in a percentile, but not in a maximum or a count.
// Get one from [Recorder.Group]. It is safe for concurrent use.
type Group record.Group

// Group returns the group of that name, and makes it if need be. It takes about 4 MB, for as long as the Recorder lives.
// Each of its tasks adds about a microsecond to a snapshot.
func (r *Recorder) Group(name string) *Group {
	return (*Group)(r.recorder.Tasks.Group(name, r.clockOf))
}

// Wrap returns a callback that records each call of do in the group. Use each wrapper for one task.
// It takes under 100 bytes. Once the task has ended, later wrappers and results free those.
//
// Recording does not block. It allocates only to avoid losing a sample: when over 32 calls are under way
// at once, or when 16,000 are made while one snapshot is taken.
//
// A task that was never called keeps a result from passing, as with [Recorder.Wrap], until [Recorder.Retire] forgets it.
func (g *Group) Wrap(do func(ticker.Tick) error) func(ticker.Tick) error {
	return (*record.Group)(g).Wrap(do)
}

// Snapshot returns the figures so far, a Thread for each wrapped callback and each group, as a
// result that is still running. It takes milliseconds, so do not call it from a callback.
func (r *Recorder) Snapshot(limits ...Limit) *Result {
	return finish(r.recorder.Result(Running), limits)
}

// Result is [Recorder.Snapshot] for when the loop has ended: it can pass. It runs from the first
// deadline to the end of the last call or, if a task was stalled when the loop ended, to that end.
// Such a task's last deadlines count as missed, and a call that never returned with its time so far.
// Those are lower bounds, so they can fail a limit and cannot pass one.
func (r *Recorder) Result(limits ...Limit) *Result {
	notEnded := r.jobsNotEnded() // first, so that a job which has ended is whole in what follows
	all := r.recorder.Result(Complete)
	if len(notEnded) > 0 {
		all.Ending = Disturbed
		all.Notes = append(all.Notes, notEnded...)
	}
	return finish(all, limits)
}

// Interval returns the figures of the calls that have ended since the last Interval, or since the start. Its result is
// still running, and has counts and distributions but no timeline or spikes. It takes some tens of microseconds for each task.
// A stall counts in the interval in which it ends; until then, a note tells of it.
func (r *Recorder) Interval(limits ...Limit) *Result { return finish(r.recorder.Interval(), limits) }

// Retire frees the memory of the tasks of that name that have ended: they were removed, or their loop has
// returned. Their figures stay in every later result, without a timeline, and a limit that one broke still fails.
// Each stays a Thread of some kilobytes. Of many with one name, those that are not the worst in any figure become
// one Thread, whose counts are their sums. So tasks that come and go without end should share a few names.
//
// A task that was never called cannot be seen to have ended, and is forgotten. If a retired task is called after all,
// it is recorded anew. That one call may have to allocate, and is then later by a millisecond or so.
//
// A [Group] frees its ended tasks by itself, and stays. Given its name, Retire forgets those that were never called.
//
// The end of an isolated job's task is reported a moment late. So once a name has been retired, a job's periodic
// tasks of that name are also freed as they are removed. Those never called are known only once the job has ended.
//
// Retire can take milliseconds, so do not call it from a callback.
func (r *Recorder) Retire(name string) { r.recorder.Retire(name) }
