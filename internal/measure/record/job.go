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

// A jobKey identifies a task of an isolated job, by the Process and Task numbers of its [isolate.Call].
type jobKey struct{ process, task int }

// A job holds the extra state of a task that runs in an isolated job (a separate process, see package isolate). The job reports
// each call, and the end of each task, as an [isolate.Call]. A whole group in a job counts as one task.
type job struct {
	account.Job
	key      jobKey
	ended    bool          // the task was removed from its loop, or the job has ended
	overdue  time.Duration // how long the task's oldest unserved deadline had waited when the task ended
	uncalled int64         // how many wrappers with the task's name, or in its group, were never called

	// These fields are used only if the task is a group.
	endedLength int64 // the length of run, in ns, that covers the deadlines which the group's ended tasks left unserved
	reused      bool  // one wrapper was used for two tasks at once
}

// Record adds c, an isolated job's report of a call or of the end of a task, to that task's figures. It reports whether the task is
// now marked as retiring (see [Set]), in which case the caller should call [Set.Prune].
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
	// A job reports the end of a task after a delay, so Retire may have run before this report came. A removed task is therefore
	// retired now if its name was ever passed to Retire.
	//
	// One-shot tasks (Rate.N == 0) are not retired here. One wrapper may serve any number of them, and each retirement would make the
	// next call allocate megabytes of new figures.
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
				if !t.job.ended { // the job's last reports have not arrived yet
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

// holdJobTask returns the task that c reports on, and counts the caller in task.callers so that the task cannot be retired
// meanwhile. It creates a new task if none exists or the old task has been retired. The caller must release the task.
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

// addJobCall adds the call c to the task's figures. start is the start of the run.
func (t *task) addJobCall(start *startTime, c *isolate.Call) {
	k := &c.Tick
	if !t.called() {
		t.figures = newFigures(taskRing)
		t.waiting = t.figures.Ring
		t.initFirstCall(start, k, jobClock(c), k.Start)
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

// addEndedMember handles c, the report that one task of the group t has ended. It adds the deadlines that the task left unserved to
// the group's figures.
func (t *task) addEndedMember(c *isolate.Call) {
	if !t.called() { // the report of every call was lost, which job.Lost already shows as a fault
		return
	}
	b := t.newSnapshotBuilder(t.figures.Stats.Latency.Extent.Max)
	b.copyOnWrite = false
	b.addMember(int64(c.Tick.Due), c.Tick.Rate, int64(c.Overdue))
	t.job.endedLength = max(t.job.endedLength, b.length)
}

// endJobTask stores what c, the report of the task's end, says about the task.
func (t *task) endJobTask(c *isolate.Call) {
	t.job.overdue = max(t.job.overdue, c.Overdue)
	t.job.ended = true
	t.job.Died = c.Died
	t.job.uncalled = c.Uncalled
	t.job.reused = c.Shared
}

// addJobTask adds a new task for c to the set, and returns it held, as holdJobTask does. It keeps s.tasks ordered by when each job
// was started and each task was wrapped, no matter which task reports first.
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
	for i, other := range slices.Backward(s.tasks) { // the new task nearly always belongs at the end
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

// jobClock returns the clock that represents, in this process, the clock of the job that made the call c. If the job uses a virtual
// clock or the monotonic clock, that clock is returned, so the task has the same start time as the program's own tasks. For any
// other clock it returns a new simulated clock, so the task counts time from its own first deadline.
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
