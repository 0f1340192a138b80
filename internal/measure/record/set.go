// Package record times a program's own callbacks, without allocating or blocking in their calls.
// It has no goroutine: each call does a share of the collecting. Times are nanoseconds.
package record

import (
	"slices"
	"sync"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker"
)

// A Set holds the tasks and groups of one recorder. The zero value works, and is safe for concurrent use.
type Set struct {
	mu           sync.Mutex
	tasks        []*task
	groups       []*Group
	runningJobs  map[int]string   // the name of a task of each, by its process
	noFigures    *account.Account // stays empty; a job's tasks share it until their first call
	retiredNames map[string]bool  // a job's task of such a name is retired when it is removed

	jobs    sync.Map // of *task by jobKey, until they are retired or their job ends
	start   startTime
	revived revivedTasks
}

// A Source is what has figures of its own: a task, or a group.
type Source interface {
	Name() string
	// With runs use while the figures are up to date, and the calls keep off them. Only use may call the methods below.
	With(use func())
	// Figures returns those of the calls that have ended.
	Figures() *account.Account
	// Snapshot also counts the deadlines that are still unserved. Set final once the loop has ended.
	Snapshot(final bool) Snapshot
	// Thread returns the name, the rate and the settings that all the calls have in common, and no figures.
	Thread() result.Thread
	// LongWait returns how long a task has been waiting, if that is over its period and it has not ended. Otherwise it is 0.
	LongWait() int64
}

// A ClockOf returns the clock on which to time a task. The handle is nil if no loop calls it.
type ClockOf func(*ticker.Handle) ticker.Clock

// Sources returns the tasks, and then the groups that have any. First it passes each task that has retired to onRemove, within With.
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

// Retire lets go of the tasks of that name that have ended or were never called. It uses onRemove as Sources does.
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

// Prune passes each task that has retired to onRemove, as Sources does.
func (s *Set) Prune(onRemove func(Source)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune(onRemove)
}

// prune brings the list of tasks up to date. A retiring task stays on it until its last call has returned.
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
