package ticker

import (
	"context"
	"errors"
	"iter"
)

var errDoWithTicks = errors.New("ticker: a task for Ticks must have no Do; the body of the for statement takes its place")

// Ticks takes the place of time.Tick in a for statement. The ticks do not drift, and count those that were missed.
//
// The body runs as an ordinary goroutine, and nothing in the process is changed. In an idle program a tick is some tens of
// microseconds late. In a busy program it is as late as a tick of a time.Ticker. For a thread of its own, use [Loop.Ticks].
// With more than 32 of these loops in a process, ticks that are due close together come at the latest of their times:
// up to a millisecond late, or two thirds of the period if that is less.
//
// The ticks end when ctx does. A bad rate comes as the only value, with a zero Tick.
func Ticks(ctx context.Context, r Rate) iter.Seq2[Tick, error] {
	return func(yield func(Tick, error) bool) {
		if err := checkRate(r); err != nil {
			yield(Tick{}, err)
			return
		}
		loop := new(timerLoop)
		loop.timer.Init(nil)
		loop.start(ctx, r)
		loop.yieldTicks(yield)
	}
}

// Ticks runs the loop, with the body of a for statement in place of t.Do, and so on a locked
// thread. The loop's other tasks run between the ticks. Leaving the statement ends the loop.
//
// The ticks end when ctx does. Any other error from Add or Run comes as a last value, with a zero Tick.
func (l *Loop) Ticks(ctx context.Context, t Task) iter.Seq2[Tick, error] {
	return func(yield func(Tick, error) bool) {
		if t.Do != nil {
			yield(Tick{}, errDoWithTicks)
			return
		}
		more := true
		task := t
		task.Do = func(tick Tick) error {
			more = yield(tick, nil)
			if !more {
				return Stop
			}
			return nil
		}
		err := l.runTask(ctx, task)
		if more && err != nil && err != ctx.Err() { //nolint:errorlint // an error joined to the context's is still reported
			yield(Tick{}, err)
		}
	}
}

// Chan takes the place of a time.Ticker in a select statement. It keeps time as [Ticks] does. The channel behaves like that of
// [Feed], so a receiver that stalls shows in its next tick, and not in [Handle.Overdue]: to record a loop, use Ticks.
//
// The ticks stop when ctx ends, so pass a context that will end. The channel is never closed: select on ctx.Done too.
func Chan(ctx context.Context, r Rate) (<-chan Tick, error) {
	if err := checkRate(r); err != nil {
		return nil, err
	}
	loop := &timerLoop{ticks: make(chan Tick, 1)}
	loop.timer.Init(loop.sendTick)
	loop.mu.Lock()
	defer loop.mu.Unlock()
	loop.start(ctx, r)
	loop.setTimer(loop.clock.Now())
	return loop.ticks, nil
}

// Feed returns a channel for a select statement, and the callback that feeds it.
// Give the callback to one task. It never blocks, and the channel is never closed.
//
// The channel holds the newest tick. A tick that was not received in time is counted in
// the Missed and Late of the tick that replaces it. Start is when a tick was sent: the
// receiver runs later, when Go's scheduler gets to the receiver.
func Feed() (<-chan Tick, func(Tick) error) {
	ticks := make(chan Tick, 1)
	return ticks, func(tick Tick) error {
		sendNewest(ticks, tick)
		return nil
	}
}

// sendNewest sends tick, and replaces any earlier tick that is still in ticks.
func sendNewest(ticks chan Tick, tick Tick) {
	select {
	case old := <-ticks:
		tick.Missed += 1 + old.Missed
		tick.Late = old.Late + tick.Start.Sub(old.Start)
	default:
	}
	ticks <- tick // there is room, as nobody else sends
}
