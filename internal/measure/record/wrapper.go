package record

import (
	"math"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/ticker"
)

// detached is the value of task.callers once the task's wrapper may no longer use the task. Adding callers leaves it negative.
const detached = math.MinInt32

// A wrapper is the state that a wrapped callback holds. It outlives the [task] that records its calls: [Set.Retire] can free
// that while the loop may still call the callback, either for the first time or after Handle.Reset.
type wrapper struct {
	name    string
	current atomic.Pointer[task] // the task that records the calls; nil while the task is retired
	called  atomic.Bool          // the callback has been called at least once
	// firstFigures points to the figures that Wrap allocated. If they were retired unused, and the garbage collector has not freed
	// them, revive reuses them. This only saves an allocation during the first call.
	firstFigures weak.Pointer[account.Account]
}

// Wrap returns a callback that records each call of do, as a task called name.
func (s *Set) Wrap(name string, clockOf ClockOf, do func(ticker.Tick) error) func(ticker.Tick) error {
	if do == nil {
		return nil // so that Loop.Add rejects the nil callback
	}
	figures := newFigures(taskRing)
	w := &wrapper{name: name, firstFigures: weak.Make(figures)}
	first := w.attach(figures, 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks = append(s.tasks, first)
	return func(k ticker.Tick) error {
		t := w.hold()
		if t == nil {
			t = s.revive(w, &k, clockOf(k.Handle))
		}
		defer t.release()
		if !t.called() {
			w.called.Store(true)
			clock := clockOf(k.Handle)
			t.handle = k.Handle
			t.initFirstCall(&s.start, &k, clock, clock.Now())
		}
		t.enter(&k, int64(t.clock.Now()))
		defer func() { t.leave(&k, int64(t.clock.Now())) }() // a panic ends the call too
		return do(k)
	}
}

// attach gives the wrapper a new task that records into figures, and returns the task. callers is its initial count of calls under
// way.
func (w *wrapper) attach(figures *account.Account, callers int32) *task {
	t := newTask(w.name, figures)
	t.wrapper = w
	t.callers.Store(callers)
	w.current.Store(t)
	return t
}

// hold returns the wrapper's task, or nil if the task has been retired. The task cannot be retired until the caller calls release.
func (w *wrapper) hold() *task {
	t := w.current.Load()
	if t == nil || t.callers.Add(1) < 0 {
		return nil
	}
	return t
}

func (t *task) release() { t.callers.Add(-1) }

// detach disconnects the task from its wrapper, so that no later call uses the task. It reports false, and does nothing, if a call
// is under way.
func (t *task) detach() bool {
	if !t.callers.CompareAndSwap(0, detached) {
		return false
	}
	if t.wrapper != nil {
		t.wrapper.current.CompareAndSwap(t, nil)
	}
	return true
}

// revive gives w, whose task was retired, a new task, and returns that task already held. It adds the time that this takes to the
// Start and Late of k, the call that is about to run.
func (s *Set) revive(w *wrapper, k *ticker.Tick, clock ticker.Clock) *task {
	began := clock.Now()
	figures := w.firstFigures.Value()
	if figures == nil || w.called.Load() {
		figures = newFigures(taskRing)
	}
	t := w.attach(figures, 1)
	s.revived.add(t)

	took := clock.Now().Sub(began)
	k.Start = k.Start.Add(took)
	k.Late += took
	return t
}

// revivedTasks holds the tasks that revive has made, until prune moves them to Set.tasks. It has a lock of its own, so that a call
// never waits for a snapshot.
type revivedTasks struct {
	mu    sync.Mutex
	tasks []*task
}

func (v *revivedTasks) add(t *task) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tasks = append(v.tasks, t)
}

func (v *revivedTasks) take() (tasks []*task) {
	v.mu.Lock()
	defer v.mu.Unlock()
	tasks, v.tasks = v.tasks, nil
	return tasks
}
