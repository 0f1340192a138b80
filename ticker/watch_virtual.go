package ticker

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// A virtualPoller holds a loop's descriptors on virtual time. There nobody waits in the kernel,
// which would neither let the time pass nor hold it back. It asks each descriptor instead.
//
// It uses poll, not epoll, because poll first waits for the kernel's worker that
// delivers a terminal's input. So it sees whatever has been written.
//
// The loop uses it while awake. While the loop sleeps on a SimClock, the clock does.
type virtualPoller struct {
	watched []*Handle
	ready   []*Handle // these have input or are closed, and the loop has yet to queue them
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

// poll reports whether any descriptor needs the loop.
func (p *virtualPoller) poll() bool {
	p.ready = p.ready[:0]
	for _, h := range p.watched {
		if h.heapPos == 0 && h.watch.Pending() {
			p.ready = append(p.ready, h)
		}
	}
	return len(p.ready) > 0
}

// afterCall looks if a call has taken time, since such a loop may never sleep.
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

// queueReady leaves it to the queue to keep the watches in the order added.
func (p *virtualPoller) queueReady(l *Loop, at rt.Time) {
	for _, h := range p.ready {
		l.queueWatch(h, at)
	}
	p.ready = p.ready[:0]
	l.watches.polledAt = int64(l.Now())
}

// nextPoll returns when to look for input that nothing announces, on the clock GoTimers.
// The silence began at since. The result is now or later, or grid.Never.
//
// It is the next whole millisecond. A bubble runs through its time as fast as it can, so
// looks get rarer in a long silence, and cease in the end. The bubble can then report a deadlock.
func nextPoll(now, idleSince rt.Time) rt.Time {
	const (
		pollsPerInterval = 10_000 // then the interval grows tenfold
		maxIdle          = 365 * 24 * time.Hour
		maxRealInterval  = 10 * time.Millisecond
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

// A bubbleWaiter waits on the time of a testing/synctest bubble, and looks for input meanwhile.
//
// A bubble does not tell when an instant's work is done, except by moving on. So for the input
// of instant T the waiter looks at T+1 ns, when all who write at T have done so. It returns
// at T+2 ns, so that the loop's callbacks do not write while another loop looks.
type bubbleWaiter struct {
	clockWaiter
	poller    *virtualPoller
	idleSince rt.Time // when the silence began
}

// Wait returns the instant whose input it found, if it found any.
func (w *bubbleWaiter) Wait(due rt.Time) rt.Time {
	now := GoTimers.Now()
	if len(w.poller.watched) == 0 {
		at := w.clockWaiter.Wait(due)
		w.idleSince = at
		return at
	}
	// The first look is for what the calls just made have written or left unread.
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
