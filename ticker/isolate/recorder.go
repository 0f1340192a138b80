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

// A Call describes one call of a wrapper, or the end of the wrapper's task. A wrapper is a callback from
// [Child.Wrap] or [Group.Wrap].
type Call struct {
	Task    int    // the number of the wrapper or group in its process, from 0, in the order of creation
	Name    string // the name that was given to Wrap or Group
	Group   bool   // Task and Name belong to a group, and stand for all the group's tasks
	Process int    // a number that differs for each Start in this program; it is not a PID

	Clock ticker.Clock // the job's clock if that is virtual; nil on the kernel's clocks, and if End is set

	Tick ticker.Tick   // the call's tick, with a nil Handle; if End is set, only the last call's Due and Rate
	Work time.Duration // how long the callback ran
	Lost int64         // how many of this task's calls so far were not recorded, because the ring was full

	// Policy, Priority and CPU are the settings of the loop's thread, read ten times a second. Policy is
	// empty if they are unknown.
	Policy   rt.Policy
	Priority int
	CPU      int // the CPU to which the thread is pinned; -1 unless it is pinned to a single CPU

	// End says that this Call reports the end of a task or a group, and not a call. Each task and group gets an End, at the latest
	// when the job ends. If all of them had their End before the job ended, the latest End is repeated when the job ends. All
	// wrappers that have the same name and were never called share one End. Its Task is that of the last wrapper of that name.
	End bool
	// Removed, with End, says that the task was removed or that its single call was made. If the wrapper is used again, more Calls
	// follow. In a group, a Call with Removed is about one task of the group. It is sent only for a task that was overdue when the
	// task ended, or when the job ended.
	Removed  bool
	Overdue  time.Duration // with End: the task's [ticker.Handle.Overdue] at its end, if the task was ever called
	Uncalled int64         // with End: how many wrappers of this name or group were never called
	Shared   bool          // with a group's End: a wrapper served two tasks at once, so a stall could go unseen
	Died     bool          // with End: the job's process died, so the recording is incomplete
}
