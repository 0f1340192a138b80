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

// A virtualRun drives a sender on a virtual clock. It does so from a Loop, because
// a simulated clock waits for loops: its Step then returns with all that is due sent.
type virtualRun struct {
	loop   ticker.Loop
	sender *send.Sender

	mu      sync.Mutex
	alarm   *ticker.Handle // the call that makes the next step
	alarmAt rt.Time
	stepped chan struct{} // closed after the next step
}

func newVirtualRun(clock ticker.Clock, sender *send.Sender) *virtualRun {
	v := &virtualRun{loop: ticker.Loop{Clock: clock}, sender: sender, alarmAt: clock.Now(), stepped: make(chan struct{})}
	v.alarm, _ = v.loop.At(v.alarmAt, v.step) // cannot fail on a new loop
	return v
}

// run returns when the sender has ended.
func (v *virtualRun) run() error {
	if err := v.loop.Run(context.Background()); !errors.Is(err, errSenderEnded) {
		return err
	}
	return nil
}

func (v *virtualRun) step(tick ticker.Tick) error {
	v.mu.Lock()
	v.alarmAt = grid.Never
	v.mu.Unlock()
	defer v.announce()

	next, more := v.sender.Step(int64(tick.Start))
	if !more {
		return errSenderEnded
	}
	v.stepBy(rt.Time(next))
	return nil
}

// announce tells those who wait for room that there has been a step.
func (v *virtualRun) announce() {
	v.mu.Lock()
	defer v.mu.Unlock()
	close(v.stepped)
	v.stepped = make(chan struct{})
}

// stepBy sees to it that there is a step no later than t.
func (v *virtualRun) stepBy(t rt.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if t < v.alarmAt {
		v.alarmAt = t
		_ = v.alarm.Reset(max(t, v.loop.Now())) // fails only once the loop has ended
	}
}

// nextStep returns a channel that the next step closes. On the kernel's clock v is nil, and so is the channel.
func (v *virtualRun) nextStep() <-chan struct{} {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.stepped
}

// wake makes the sender look at its messages again. On the kernel's clock v is nil, and the sender needs no help.
func (v *virtualRun) wake() {
	if v != nil {
		v.stepBy(0)
	}
}
