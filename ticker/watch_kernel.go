package ticker

import (
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// A kernelPoller is the [inputPoller] for the kernel's clocks. It leaves the polling to the loop's wait.Waiter, which watches the
// descriptors with epoll while it waits for a deadline.
type kernelPoller struct{ waiter *wait.Waiter }

func (p kernelPoller) add(h *Handle) error { return p.waiter.Add(h.watch) }

func (p kernelPoller) remove(h *Handle) { p.waiter.Remove(h.watch) }

func (p kernelPoller) afterCall(l *Loop, now int64) int64 {
	if !p.waiter.Poll() {
		return now
	}
	at := l.Now()
	p.queueReady(l, at)
	return int64(at)
}

func (p kernelPoller) afterWait(l *Loop, at rt.Time) rt.Time {
	p.queueReady(l, at)
	return p.waiter.Woke
}

func (kernelPoller) served(h *Handle, _ bool) bool { return h.watch.Rearm() }

// queueReady queues the watches that the waiter found readable at the time at, unless they are queued already.
func (p kernelPoller) queueReady(l *Loop, at rt.Time) {
	for id := p.waiter.NextReady(); id != 0; id = p.waiter.NextReady() {
		h := l.watches.byID[id]
		if h != nil && h.heapPos == 0 {
			l.queueWatch(h, at)
		}
	}
	l.watches.polledAt = int64(at)
}
