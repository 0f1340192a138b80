package isolate

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Recorder is given a job's timing. Record is called in the parent, in order, one call at a time
// for each process, and for the last time before [Process.Wait] returns.
// On a virtual clock the job waits for each Record, so Record must not wait for that clock.
// A *jitter.Recorder is one.
type Recorder interface{ Record(Call) }

// A Call is one call of a callback from [Child.Wrap] or [Group.Wrap], or the end of its task.
type Call struct {
	Task    int    // numbers the wrappers and groups of this process from 0, in the order made
	Name    string // as given to Wrap or Group
	Group   bool   // Task and Name are a group's, and stand for all its tasks
	Process int    // tells apart the Starts of this program; it is not a PID

	Clock ticker.Clock // the job's clock if that is virtual; otherwise, and with End, nil

	Tick ticker.Tick // its Handle is nil; with End, it has only the Due and Rate of the last call
	Work time.Duration
	Lost int64 // this task's calls so far that found the ring full

	// The settings of the loop's thread, read ten times a second. Policy is empty where they are unknown.
	Policy   rt.Policy
	Priority int
	CPU      int // -1 unless pinned to one

	// End marks no call, but the end of a task or a group. Each gets one, at the latest when the job ends.
	End bool
	// Removed, with End, says that the task was removed or its single call made. If the wrapper is used again, more records
	// follow. In a group it concerns one of the tasks, and comes only for those that were overdue, also when the job ends.
	Removed bool
	Overdue time.Duration // with End: [ticker.Handle.Overdue] at that time, if the task was ever called
	Died    bool          // with End: the process died, so the record is cut short

	// These come with the End of a whole group.
	Uncalled int64 // how many of its wrappers were never called
	Shared   bool  // one of them served two tasks at once, so a stall could go unseen
}

// starts counts the processes, to number them.
var starts atomic.Int64

// A relay is the parent's side of a Recorder.
type relay struct {
	recorder Recorder
	process  int
	calls    *ring[record]

	// Announcements come by another way than the records, and may come later.
	mutex     sync.Mutex
	announced int64
	names     []string
	open      map[int64]record // the latest of each task or group that has had no end since, by its number
	latest    record           // of any task
	hasLatest bool
}

func newRelay(recorder Recorder) *relay {
	return &relay{recorder: recorder, process: int(starts.Add(1)), open: map[int64]record{}}
}

func (r *relay) announce(l label, name string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.announced++
	r.open[l.Number] = record{Label: l, Thread: sched.Unread()}
	if int(l.Name) == len(r.names) {
		r.names = append(r.names, name)
	}
}

// forward passes the records to the Recorder, until ended is closed and none is left.
func (r *relay) forward(b bell, ended <-chan struct{}) {
	var next record
	pop := func() bool { return r.calls.pop(&next) }
	named := func() bool {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		return next.Label.Number < r.announced
	}
	for b.await(context.Background(), ended, pop) && b.await(context.Background(), ended, named) {
		r.deliver(&next, nil)
	}
}

// deliver passes one record to the Recorder. Its task has been announced.
func (r *relay) deliver(next *record, virtual ticker.Clock) {
	r.mutex.Lock()
	if next.End && !next.Label.Group {
		delete(r.open, next.Label.Number)
	} else {
		r.open[next.Label.Number] = *next
	}
	r.latest = *next
	r.hasLatest = true
	call := r.call(next)
	r.mutex.Unlock()
	call.Removed = next.End
	if !next.End {
		call.Clock = virtual
	}
	r.recorder.Record(call)
}

// finish gives an end to each task and group that lacks one. ends is empty if the process died.
// Nothing is announced any more, so it needs no lock.
func (r *relay) finish(ends []taskEnd, died bool) {
	if died && len(r.open) == 0 && r.hasLatest { // some task must tell of the death
		r.open[r.latest.Label.Number] = r.latest
	}
	last := map[int64]taskEnd{}
	for number, latest := range r.open {
		last[number] = taskEnd{Record: record{End: true, Label: latest.Label, Lost: latest.Lost, Thread: latest.Thread}}
	}
	for _, end := range ends {
		if end.Member {
			r.deliver(&end.Record, nil)
		} else {
			last[end.Record.Label.Number] = end
		}
	}
	for _, number := range slices.Sorted(maps.Keys(last)) {
		end := last[number]
		call := r.call(&end.Record)
		call.Died = died
		call.Uncalled = end.Uncalled
		call.Shared = end.Shared
		r.recorder.Record(call)
	}
}

func (r *relay) call(from *record) Call {
	c := Call{
		Task: int(from.Label.Number), Name: r.names[from.Label.Name], Group: from.Label.Group, Process: r.process,
		Tick: ticker.Tick{Due: from.Due, Rate: from.Rate}, Lost: from.Lost, End: from.End,
		Policy: rt.Policy(sched.PolicyName(from.Thread.Policy)), Priority: int(from.Thread.Priority), CPU: int(from.Thread.CPU),
	}
	if from.End {
		c.Overdue = from.Late
		return c
	}
	c.Work = from.Work
	c.Tick = ticker.Tick{
		Index: from.Index, Missed: from.Missed, Due: from.Due, Woke: from.Woke, Start: from.Start, Late: from.Late, Rate: from.Rate,
	}
	return c
}
