package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// A jobKey tells apart the tasks of isolated jobs.
type jobKey struct{ process, task int }

// A job holds the extra state of a task that runs in an isolated job (a separate process). A whole group in a job counts as one task.
type job struct {
	account.Job
	key      jobKey
	ended    bool          // it was removed, or its job has ended
	overdue  time.Duration // how overdue the task was when it ended
	uncalled int64         // the wrappers of its name or group that were never called

	// These are only for a group.
	endedLength int64 // from the start of the run to the last unserved deadlines of the group's ended tasks
	shared      bool
}

// Record takes a call that an isolated job has made. It reports whether a task is now ready for [Set.Prune] to retire.
func (s *Set) Record(c isolate.Call) (retiring bool) {
	t := s.holdJobTask(&c)
	defer t.release()
	empty := false // true for a group without tasks, or for the end of a task that was already retired
	t.With(func() {
		t.job.Lost = max(t.job.Lost, c.Lost)
		switch {
		case !c.End:
			t.addJobCall(&s.start, &c)
		case c.Group && c.Removed:
			t.addEndedMember(&c)
		default:
			t.endJobTask(&c)
			empty = t.unused() && c.Uncalled == 0
		}
	})
	if !c.End {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !c.Removed {
		s.jobs.Delete(t.job.key)
		delete(s.runningJobs, c.Process)
	}
	// A job reports the end of a task after a delay, so Retire may have been called too early; retiredNames makes up for that. Single calls
	// (Rate.N == 0) are exempt: one wrapper may serve any number of them, and retiring the wrapper after each call would cost megabytes a
	// call.
	t.retiring = t.retiring || empty || (c.Removed && !c.Group && c.Tick.Rate.N > 0 && s.retiredNames[c.Name])
	return t.retiring
}

// RunningJobs returns a note for each job that has not ended. A job can be running even if all its known tasks have ended, because another
// task may hang in its first call.
func (s *Set) RunningJobs() (notes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := maps.Clone(s.runningJobs)
	for _, t := range s.tasks {
		if t.job != nil {
			t.With(func() {
				if !t.job.ended { // its job's last records are still coming
					running[t.job.key.process] = t.name
				}
			})
		}
	}
	for _, process := range slices.Sorted(maps.Keys(running)) {
		notes = append(notes, fmt.Sprintf("The job of %s had not ended; wait for it first.", running[process]))
	}
	return notes
}

// holdJobTask returns the task that made the call c. It creates a new task if none exists or the old task has been retired. The caller must
// release the task.
func (s *Set) holdJobTask(c *isolate.Call) *task {
	key := jobKey{c.Process, c.Task}
	found, _ := s.jobs.Load(key)
	t, ok := found.(*task)
	neverCalled := c.Uncalled > 0 && !c.Group // c.Task is then the number of another wrapper, which may have been called
	if ok && !neverCalled && t.callers.Add(1) > 0 {
		return t
	}
	return s.addJobTask(c)
}

func (t *task) addJobCall(o *startTime, c *isolate.Call) {
	k := &c.Tick
	if !t.called() {
		t.figures = newFigures(taskRing)
		t.waiting = t.figures.Ring
		t.initFirstCall(o, k, jobClock(c), k.Start)
	}
	if c.Group {
		t.keepSharedRate(k.Rate)
	} else {
		t.rate = k.Rate
	}
	t.job.ended = false
	t.job.overdue = 0
	t.settings.applyReported(c.Policy, c.Priority, c.CPU)
	t.enter(k, int64(k.Start))
	call := t.sample(int64(k.Start.Add(c.Work)), k.Rate)
	t.figures.Add(&call)
}

// addEndedMember puts into a group's figures the deadlines that one of its tasks had left unserved when it ended.
func (t *task) addEndedMember(c *isolate.Call) {
	if !t.called() { // every call was lost, which is a fault already
		return
	}
	d := t.newSnapshotBuilder(t.figures.Stats.Latency.Extent.Max)
	d.copyOnWrite = false
	d.addMember(int64(c.Tick.Due), c.Tick.Rate, int64(c.Overdue))
	t.job.endedLength = max(t.job.endedLength, d.length)
}

func (t *task) endJobTask(c *isolate.Call) {
	t.job.overdue = max(t.job.overdue, c.Overdue)
	t.job.ended = true
	t.job.Died = c.Died
	t.job.uncalled = c.Uncalled
	t.job.shared = c.Shared
}

// addJobTask returns a new task for c, already held. It keeps s.tasks ordered by when each job was started and each task was wrapped, no
// matter which task reports first.
func (s *Set) addJobTask(c *isolate.Call) *task {
	key := jobKey{c.Process, c.Task}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runningJobs == nil {
		s.runningJobs = map[int]string{}
		s.noFigures = account.NewSparse()
	}
	if _, ok := s.runningJobs[c.Process]; !ok {
		s.runningJobs[c.Process] = c.Name
	}
	t := newTask(c.Name, s.noFigures)
	t.job = &job{key: key}
	t.callers.Store(1)
	at := len(s.tasks)
	for i, other := range slices.Backward(s.tasks) { // it nearly always belongs at the end
		if other.job == nil {
			continue
		}
		if cmp.Or(other.job.key.process-key.process, other.job.key.task-key.task) <= 0 {
			break
		}
		at = i
	}
	s.tasks = slices.Insert(s.tasks, at, t)
	s.jobs.Store(key, t)
	return t
}

// jobClock returns a clock that stands in for the clock of the job that made the call c. A virtual clock and the monotonic clock are shared
// with the program's own tasks. For any other clock, the task counts time from its own start.
func jobClock(c *isolate.Call) ticker.Clock {
	if c.Clock != nil {
		return c.Clock
	}
	now := c.Tick.Start
	if rt.Now().Sub(now).Abs() < time.Minute {
		return ticker.Monotonic
	}
	return ticker.NewSimClock(now)
}
