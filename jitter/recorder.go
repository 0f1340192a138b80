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
	// Clock times the work. The default is the clock of the task's loop. If the loop uses any kernel clock, the default is ticker.Monotonic.
	Clock ticker.Clock

	recorder record.Recorder
	runningJobs
}

// runningJobs is an alias, so that the field of Recorder that embeds jobs.Running is not exported.
type runningJobs = jobs.Running

// jobsNotEnded returns a note for each isolated job that still runs. If a user's own isolate.Recorder
// forwards the calls to r, then r knows the jobs only from their records.
func (r *Recorder) jobsNotEnded() (notes []string) {
	for _, name := range jobs.Names(&r.runningJobs) {
		notes = append(notes, fmt.Sprintf("The job %s had not ended; wait for it first.", name))
	}
	if len(notes) == 0 {
		return r.recorder.Tasks.RunningJobs()
	}
	return notes
}

// clockOf returns the clock on which to time the calls of task, which may be nil.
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
// Use each wrapper for one task; a wrapper takes about 3 MB until [Recorder.Retire]. For many tasks, see [Recorder.Group].
func (r *Recorder) Wrap(name string, do func(ticker.Tick) error) func(ticker.Tick) error {
	return r.recorder.Tasks.Wrap(name, r.clockOf, do)
}

// Record records c, a call that an isolated job has made. This method makes a Recorder an [isolate.Recorder]: put
// the Recorder in [isolate.Config], and wrap the job's callbacks with [isolate.Child.Wrap] or [isolate.Group.Wrap].
func (r *Recorder) Record(c isolate.Call) { r.recorder.Record(c) }

// A Group records many tasks as one [Thread]. They may have different rates, and run on different loops.
// Limits judge them together, so one bad task can hide in a percentile, but not in a maximum or a count.
// Get one from [Recorder.Group]. It is safe for concurrent use.
type Group record.Group

// Group returns the group called name, and creates it on first use. A group takes about 4 MB, for as long as the Recorder lives.
// Each of its tasks adds about a microsecond to a snapshot.
func (r *Recorder) Group(name string) *Group {
	return (*Group)(r.recorder.Tasks.Group(name, r.clockOf))
}

// Wrap returns a callback that records each call of do in the group. Use each wrapper for one task.
// A wrapper takes under 100 bytes. Once the task has ended, that memory is freed when later wrappers or results are made.
//
// Recording does not block. It allocates only to avoid losing a sample: when over 32 calls are under way
// at once, or when 16,000 calls are made while one snapshot is taken.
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

// Result is [Recorder.Snapshot] for when the loop has ended: unlike a snapshot, this result can pass. It covers
// the time from the first deadline to the end of the last call. If a task was stalled when the loop ended, the
// result extends to the loop's end. That task's last deadlines count as missed, and a call that never returned
// counts with its duration so far. These figures are lower bounds, so they can fail a limit and cannot pass one.
func (r *Recorder) Result(limits ...Limit) *Result {
	notEnded := r.jobsNotEnded() // first, so that the result has every record of a job that counts as ended
	all := r.recorder.Result(Complete)
	if len(notEnded) > 0 {
		all.Ending = Disturbed
		all.Notes = append(all.Notes, notEnded...)
	}
	return finish(all, limits)
}

// Interval returns the figures of the calls that have ended since the last Interval, or since the start. Its result is
// still running, and has counts and distributions but no timeline or spikes. It takes some tens of microseconds for each task.
// A stall counts in the interval in which it ends; until then, a note reports the stall.
func (r *Recorder) Interval(limits ...Limit) *Result { return finish(r.recorder.Interval(), limits) }

// Retire frees the memory of the ended tasks called name. A task has ended if it was removed, or if its loop has
// returned. The figures of a retired task stay in every later result, without a timeline, and a limit that the task broke still
// fails. Each retired task remains a Thread of some kilobytes. If many tasks share a name, the tasks that are not the worst in
// any figure are merged into one Thread, which sums their counts. So tasks that come and go without end should share a few names.
//
// A task that was never called is forgotten, since nothing shows whether it has ended. If a retired task is called after all,
// it is recorded anew. That one call may have to allocate, and is then later by a millisecond or so.
//
// A [Group] frees its ended tasks by itself, and stays. If name is a group's name, Retire forgets the group's tasks that were never called.
//
// The end of an isolated job's task is reported a moment late. So once a name has been retired, a job's periodic
// tasks of that name are also freed as they are removed. The Recorder learns of a job's uncalled tasks only when the job ends.
//
// Retire can take milliseconds, so do not call it from a callback.
func (r *Recorder) Retire(name string) { r.recorder.Retire(name) }
