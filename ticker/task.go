package ticker

import (
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/rt"
)

// A Task describes a periodic callback, for [Loop.Add].
type Task struct {
	// Rate is how often Do is called.
	Rate Rate
	// Phase is added to every deadline. With a Phase of 0, deadlines are whole multiples of the period.
	Phase time.Duration
	// StartNow counts the deadlines from the moment that the loop starts the task,
	// not from the clock's zero. The first call is then at once, or after Phase.
	StartNow bool
	// Spread makes the loop choose a phase, which is added to Phase, so that the deadlines of all spread tasks with the same rate
	// are evenly distributed over the period. A task keeps its phase while other tasks are added and removed, and a new task fills
	// a gap. Spread costs CPU time: the loop wakes once for each task, and not once for all.
	Spread bool
	// CatchUp says what happens when several deadlines of the task are overdue: Do is called for the newest CatchUp+1 of them, and
	// the older ones are counted in [Tick.Missed].
	CatchUp int
	// Do is called on the loop's thread. An error ends the loop.
	Do func(Tick) error
}

// A Tick describes one call of a task: its place in the schedule, and how late it is. Its times are on the loop's clock.
type Tick struct {
	Index  int64         // the number of this deadline, from 0; missed deadlines are numbered too
	Missed int64         // how many deadlines were skipped just before this one
	Due    rt.Time       // this tick's deadline
	Woke   rt.Time       // when the loop's latest sleep ended
	Start  rt.Time       // when this call began; never before Due
	Late   time.Duration // Start minus the oldest deadline that was still unserved
	Rate   Rate          // the task's rate at this deadline; zero for a single call or a watch
	Handle *Handle       // the handle of this task, with which the callback can change or remove the task
}

var errNoCallback = errors.New("ticker: the callback is nil")

func (t Task) validate() error {
	switch {
	case t.Do == nil:
		return errNoCallback
	case t.Spread && t.StartNow:
		return errors.New("ticker: a task cannot both Spread and StartNow, since each chooses its phase")
	case t.CatchUp < 0:
		return fmt.Errorf("ticker: CatchUp %d is negative", t.CatchUp)
	}
	return checkRate(t.Rate)
}

func checkRate(r Rate) error {
	if err := r.Validate(); err != nil {
		return fmt.Errorf("ticker: %w", err)
	}
	if r.N > int64(r.Per) {
		return fmt.Errorf("ticker: the rate %v is more than one tick a nanosecond", r)
	}
	return nil
}
