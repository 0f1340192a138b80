package isolate

import (
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Recorder receives the timing of a job's calls. Record is called in the parent, in order, one call at a time
// for each process, and for the last time before [Process.Wait] returns.
// On a virtual clock the job waits for each Record, so Record must not wait for that clock.
// *jitter.Recorder implements Recorder.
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

	// End says that this is not a call, but the end of a task or a group. Each gets an End, at the latest when the job ends.
	// If all tasks and groups had their End before the job ended, the latest End is repeated then.
	// The wrappers of one name that were never called share an End, with the Task of the last wrapper of that name.
	End bool
	// Removed, with End, says that the task was removed or that its single call was made. If the wrapper is used again, more records
	// follow. In a group, Removed concerns one task, and comes only for tasks that were overdue, also when the job ends.
	Removed  bool
	Overdue  time.Duration // with End: [ticker.Handle.Overdue] at that time, if the task was ever called
	Uncalled int64         // with End: how many wrappers of this name or group were never called
	Shared   bool          // with a group's End: a wrapper served two tasks at once, so a stall could go unseen
	Died     bool          // with End: the process died, so the record is cut short
}
