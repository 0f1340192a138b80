package ticker

import (
	"context"
	"errors"
	"iter"
)

var errDoWithTicks = errors.New("ticker: a task for Ticks must have no Do; the body of the for statement takes its place")

// Ticks takes the place of time.Tick in a for statement. Its ticks come at rate r and do not drift. Each tick counts the deadlines
// that were missed before it.
//
// The body of the for statement runs on an ordinary goroutine, and Ticks changes nothing in the process. In an idle program a tick
// is some tens of microseconds late. In a busy program it is as late as a tick of a time.Ticker. To run the body on a thread of
// its own, use [Loop.Ticks].
//
// With more than 32 of these loops in a process, ticks that are due close together are delivered together, when the latest of them
// is due. That makes a tick up to a millisecond late, or two thirds of the period if that is less.
//
// The ticks end when ctx does. If r is invalid, the sequence yields only the error, with a zero Tick.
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

// Ticks adds t and runs the loop, with the body of a for statement in place of t.Do. So the body runs on the loop's locked thread.
// The loop's other tasks run between the ticks. Leaving the for statement ends the loop.
//
// The ticks end when ctx does. Any other error from Add or Run is yielded last, with a zero Tick.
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

// Chan returns a channel of ticks at rate r, to take the place of a time.Ticker in a select statement. It keeps time as [Ticks]
// does. The channel behaves like the channel of [Feed]. So if the receiver stalls, the delay shows in the next tick that it
// receives, and not in [Handle.Overdue]. To record a loop's timing, use Ticks instead.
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

// Feed returns a channel for a select statement, and a callback that sends its ticks to that channel. Give the callback to one
// task. The callback never blocks, and the channel is never closed.
//
// The channel holds only the newest tick. A tick that was not received in time is counted in the Missed and Late of the tick that
// replaces it. Tick.Start is when the tick was sent. The receiver runs later, when Go schedules it.
func Feed() (<-chan Tick, func(Tick) error) {
	ticks := make(chan Tick, 1)
	return ticks, func(tick Tick) error {
		sendNewest(ticks, tick)
		return nil
	}
}

// sendNewest sends tick on ticks. If an earlier tick is still in the channel, tick replaces it, and counts it as missed.
func sendNewest(ticks chan Tick, tick Tick) {
	select {
	case old := <-ticks:
		tick.Missed += 1 + old.Missed
		tick.Late = old.Late + tick.Start.Sub(old.Start)
	default:
	}
	ticks <- tick // there is room, as nobody else sends
}
