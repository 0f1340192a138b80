package ticker

import (
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/rt"
)

// A Task is a call to make at a rate.
type Task struct {
	Rate Rate
	// Phase moves every deadline off the whole multiples of the period.
	Phase time.Duration
	// StartNow counts the deadlines from the moment that the loop starts the task,
	// not from the clock's zero. The first call is then at once, or after Phase.
	StartNow bool
	// Spread has the loop choose a phase, on top of Phase, so that the spread tasks of one rate lie
	// evenly over the period. A task keeps its phase while others come and go, and a new task fills a gap.
	// It costs CPU time: the loop wakes once for each task, and not once for all.
	Spread bool
	// CatchUp says what happens to overdue ticks: the newest CatchUp+1 ticks run, and
	// the rest are missed.
	CatchUp int
	// Do is called on the loop's thread. An error ends the loop.
	Do func(Tick) error
}

// A Tick describes one call of a task: its place in the schedule, and how late it is.
type Tick struct {
	Index  int64         // deadlines since the task's first, missed ones included
	Missed int64         // deadlines skipped just before this one
	Due    rt.Time       // this tick's deadline
	Woke   rt.Time       // when the loop's latest sleep ended
	Start  rt.Time       // when this call began; never before Due
	Late   time.Duration // Start minus the oldest deadline that was still unserved
	Rate   Rate
	Handle *Handle // of the task that is called, which can change or Remove itself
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
