package pace

import (
	"context"
	"errors"
	"sync"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace/internal/send"
)

var errSenderEnded = errors.New("the sender has ended")

// A virtualDriver runs a Queue's sender on a virtual clock, in steps. A step is one call of [send.Sender.Step], which sends the
// messages that are due. The driver makes the steps from a ticker.Loop, because a simulated clock waits for loops. So
// [ticker.SimClock.Step] returns only when every message that is due has been sent.
type virtualDriver struct {
	loop   ticker.Loop
	sender *send.Sender

	mu      sync.Mutex
	timer   *ticker.Handle // the loop's single call that makes the next step
	timerAt rt.Time        // when the next step is due; grid.Never if no step is scheduled
	stepped chan struct{}  // closed after the next step
}

func newVirtualDriver(clock ticker.Clock, sender *send.Sender) *virtualDriver {
	v := &virtualDriver{loop: ticker.Loop{Clock: clock}, sender: sender, timerAt: clock.Now(), stepped: make(chan struct{})}
	v.timer, _ = v.loop.At(v.timerAt, v.step) // cannot fail on a new loop
	return v
}

// run makes steps until the sender has ended.
func (v *virtualDriver) run() error {
	if err := v.loop.Run(context.Background()); !errors.Is(err, errSenderEnded) {
		return err
	}
	return nil
}

func (v *virtualDriver) step(tick ticker.Tick) error {
	v.mu.Lock()
	v.timerAt = grid.Never
	v.mu.Unlock()
	defer v.broadcastStep()

	next, more := v.sender.Step(int64(tick.Start))
	if !more {
		return errSenderEnded
	}
	v.scheduleStep(rt.Time(next))
	return nil
}

// broadcastStep wakes the callers that wait for room, after a step.
func (v *virtualDriver) broadcastStep() {
	v.mu.Lock()
	defer v.mu.Unlock()
	close(v.stepped)
	v.stepped = make(chan struct{})
}

// scheduleStep makes sure that there is a step no later than t.
func (v *virtualDriver) scheduleStep(t rt.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if t < v.timerAt {
		v.timerAt = t
		_ = v.timer.Reset(max(t, v.loop.Now())) // fails only once the loop has ended
	}
}

// nextStep returns a channel that the next step closes. On the kernel's clock, v is nil and nextStep returns nil.
func (v *virtualDriver) nextStep() <-chan struct{} {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.stepped
}

// wake makes the sender check its messages again. On the kernel's clock v is nil, and the sender is woken by its own methods.
func (v *virtualDriver) wake() {
	if v != nil {
		v.scheduleStep(0)
	}
}
