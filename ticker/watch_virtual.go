package ticker

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// A virtualPoller is the [inputPoller] for virtual time: a SimClock or a testing/synctest bubble. A blocking wait in the kernel
// would neither let virtual time pass nor hold it back, so a virtualPoller polls each descriptor without blocking.
//
// It uses poll(2), not epoll, because poll first waits for the kernel worker that delivers a terminal's input. So poll sees
// everything that has been written.
//
// The loop uses the poller while the loop is awake. While the loop sleeps on a SimClock, the clock uses the poller.
type virtualPoller struct {
	watched []*Handle
	ready   []*Handle // the watches that have input or are closed, and that the loop has yet to queue
}

func (p *virtualPoller) add(h *Handle) error {
	p.watched = append(p.watched, h)
	return nil
}

func (p *virtualPoller) remove(h *Handle) {
	matches := func(other *Handle) bool { return other == h }
	p.watched = slices.DeleteFunc(p.watched, matches)
	p.ready = slices.DeleteFunc(p.ready, matches)
}

// poll fills p.ready, and reports whether any watch is ready.
func (p *virtualPoller) poll() bool {
	p.ready = p.ready[:0]
	for _, h := range p.watched {
		if h.heapPos == 0 && h.watch.Pending() {
			p.ready = append(p.ready, h)
		}
	}
	return len(p.ready) > 0
}

// afterCall polls if the call has taken time, since a loop whose calls take time may never sleep.
func (p *virtualPoller) afterCall(l *Loop, now int64) int64 {
	if now > l.watches.polledAt {
		p.poll()
		p.queueReady(l, rt.Time(now))
	}
	return now
}

func (p *virtualPoller) afterWait(l *Loop, at rt.Time) rt.Time {
	p.queueReady(l, at)
	return at
}

func (*virtualPoller) served(h *Handle, wasOpen bool) bool {
	h.watch.Served()
	return wasOpen
}

// queueReady queues the watches in p.ready, as found at the time at. The queue serves them in the order of their Watch calls.
func (p *virtualPoller) queueReady(l *Loop, at rt.Time) {
	for _, h := range p.ready {
		l.queueWatch(h, at)
	}
	p.ready = p.ready[:0]
	l.watches.polledAt = int64(l.Now())
}

// nextPoll returns when to poll next for input, on the clock GoTimers. There has been
// no input since idleSince. The result is now or later, or grid.Never.
//
// At first the result is the next whole millisecond. A bubble runs through its time as fast as it can, so polls get rarer as the
// idle time grows, and stop after a year of idle time. The bubble can then report a deadlock.
func nextPoll(now, idleSince rt.Time) rt.Time {
	const (
		pollsPerInterval = 10_000 // after this many polls, the interval grows tenfold
		maxIdle          = 365 * 24 * time.Hour
		maxRealInterval  = 10 * time.Millisecond // the longest interval outside a bubble
	)
	idleTime := now.Sub(idleSince)
	if idleTime > maxIdle && wait.InBubble() {
		return grid.Never
	}
	interval := time.Millisecond
	for idleTime > pollsPerInterval*interval {
		interval *= 10
	}
	if !wait.InBubble() {
		interval = min(interval, maxRealInterval)
	}
	past := time.Duration(now) % interval
	if past == 0 {
		return now
	}
	return now.Add(interval - past)
}

// A bubbleWaiter waits on the time of a testing/synctest bubble, and polls for input meanwhile.
//
// The only sign that all goroutines in a bubble have finished their work at an instant is that the time moves on. So the waiter
// polls for the input of instant T at T+1 ns, when all writes at T are done. It returns at T+2 ns, so that the loop's callbacks do
// not write while another loop polls.
type bubbleWaiter struct {
	clockWaiter
	poller    *virtualPoller
	idleSince rt.Time // when input was last found, or there was nothing to watch
}

// Wait blocks until due, a call of Wake, or input. After input it returns the instant T whose poll found the input, and
// otherwise the current time.
func (w *bubbleWaiter) Wait(due rt.Time) rt.Time {
	now := GoTimers.Now()
	if len(w.poller.watched) == 0 {
		at := w.clockWaiter.Wait(due)
		w.idleSince = at
		return at
	}
	// The first poll is for what the calls just made have written or left unread.
	for instant := now; instant < due; instant = nextPoll(instant+1, w.idleSince) {
		if !sleep((instant + 1).Sub(GoTimers.Now()), w.wakeup) {
			return GoTimers.Now()
		}
		if w.poller.poll() {
			sleep(min(time.Nanosecond, due.Sub(instant+1)), w.wakeup)
			w.idleSince = instant
			return instant
		}
	}
	return w.clockWaiter.Wait(due)
}
