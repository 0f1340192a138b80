// Package record times a program's own callbacks, without allocating or blocking in their calls.
// It has no goroutine: each recorded call adds a few waiting samples to the statistics. Times are nanoseconds.
package record

import (
	"slices"
	"sync"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker"
)

// A Set holds the tasks and groups of one recorder. The zero value works, and is safe for concurrent use.
//
// To retire a task is to free its memory and keep only its final figures. That takes two steps. First the task is marked as retiring,
// because it has ended or was never called. Then, once no call is under way, prune drops the task from the set and passes it to an onRemove
// callback; the task is now retired. "Removed" is different: it means that an isolated job has taken a task off its loop.
type Set struct {
	mu           sync.Mutex
	tasks        []*task
	groups       []*Group
	runningJobs  map[int]string   // maps the process of each running job to the name of one of its tasks
	noFigures    *account.Account // empty figures, which the tasks of jobs share until their first call
	retiredNames map[string]bool  // names passed to Retire; a job's task with such a name retires once the job removes it

	jobs    sync.Map // maps jobKey to *task, until the task is retired or its job ends
	start   startTime
	revived revivedTasks
}

// A Source is a task (one wrapped callback) or a [Group]. Each Source has its own figures (statistics).
type Source interface {
	Name() string
	// With brings the figures up to date, and runs use while no recorded call can change them. Only use may call the methods below.
	With(use func())
	// Figures returns the figures of the calls that have ended.
	Figures() *account.Account
	// Snapshot returns the figures with the still unserved deadlines added. Set final once the loop has ended.
	Snapshot(final bool) Snapshot
	// Thread returns the name, the rate and the settings that all the calls have in common, and no figures.
	Thread() result.Thread
	// LongWait returns how long a task's oldest unserved deadline has been overdue. It returns 0 if that time is within one period, or if the
	// task has ended.
	LongWait() int64
}

// A ClockOf returns the clock on which to time a task. Its argument is the task's handle, which is nil if no loop calls the task.
type ClockOf func(*ticker.Handle) ticker.Clock

// Sources returns the tasks, followed by the groups that are not empty. It first drops the retiring tasks, as [Set.Prune] does.
func (s *Set) Sources(onRemove func(Source)) []Source {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune(onRemove)
	var all []Source
	for _, t := range s.tasks {
		all = append(all, t)
	}
	for _, g := range s.groups {
		if !g.empty() {
			all = append(all, g)
		}
	}
	return all
}

// Retire retires the tasks called name that have ended or were never called. onRemove is called as for [Set.Prune].
func (s *Set) Retire(name string, onRemove func(Source)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune(onRemove)
	for _, t := range s.tasks {
		if t.name == name {
			t.With(t.retire)
		}
	}
	if s.retiredNames == nil {
		s.retiredNames = map[string]bool{}
	}
	s.retiredNames[name] = true
	s.prune(onRemove)
	g := s.findGroup(name)
	if g != nil {
		g.retire()
	}
}

// Prune drops the retiring tasks from the set. It calls onRemove for each dropped task that has something to report.
func (s *Set) Prune(onRemove func(Source)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune(onRemove)
}

// prune adds the revived tasks to s.tasks, and drops each retiring task that has no call under way. It passes each dropped task that has
// something to report to onRemove, inside the task's With.
func (s *Set) prune(onRemove func(Source)) {
	s.tasks = append(s.tasks, s.revived.take()...)
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool {
		if !t.retiring || !t.detach() {
			return false
		}
		if t.job != nil {
			s.jobs.CompareAndDelete(t.job.key, t)
		}
		if !t.unused() {
			t.With(func() { onRemove(t) })
		}
		return true
	})
}
