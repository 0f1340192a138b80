package pace

import (
	"context"
	"time"

	"github.com/takt/takt/rt"
)

// This file decides who gets a queue's room. Everything in it needs the queue's mutex.

// Two pauses have a meaning of their own.
const (
	noWait    time.Duration = -1 // there is nothing to wait for
	untilSent time.Duration = 0  // wait for the thread to finish some messages
)

const (
	// With this much queued, a caller that finds no room sleeps on a timer,
	// which spares the sending thread the work of waking it.
	ampleBacklog = 20 * time.Millisecond
	// minPause is as fine as Go's timers are.
	minPause = time.Millisecond
	// maxPause is how long room that another stream has freed can go unnoticed.
	maxPause = 100 * time.Millisecond
	// Beyond its capacity a queue has a reserve of the same size. A message that is farAhead gets none of it, one that is
	// due may fill it all, and those between are in proportion. It outlasts Go's stalls, and is less than the 300 ms that
	// the capacity should hold: so streams that are all equally far ahead leave the reserve unused.
	farAhead = 250 * time.Millisecond
)

// untilRoom returns noWait if the stream may queue a message now, or else how long to pause before it asks again.
func (s *Stream) untilRoom(now, due rt.Time, size int) time.Duration {
	q := s.queue
	first, last := s.lane.Span()
	if s.lane.Messages >= q.capacity.Messages || s.lane.Bytes+size > q.capacity.Bytes {
		if rt.Time(last).Sub(now) <= ampleBacklog {
			return untilSent
		}
		return min(max(rt.Time(first).Sub(now), minPause), maxPause)
	}

	load := q.sender.Load()
	fill := max(float64(load.Messages+1)/float64(q.capacity.Messages), float64(load.Bytes+size)/float64(q.capacity.Bytes))
	ahead := max(due, rt.Time(last), now).Sub(now)
	reserve := 1 - float64(min(ahead, farAhead))/float64(farAhead)
	switch {
	case fill <= 1+reserve:
		return noWait
	case ahead < minPause:
		return untilSent
	}
	// A quarter of the lead is long enough to queue several messages for each wake-up, and leaves most of it for a stall.
	return min(max(ahead/4, minPause), maxPause)
}

// awaitRoom releases the queue's mutex for a pause, or until there is reason to look again.
func (s *Stream) awaitRoom(ctx context.Context, pause time.Duration, stepped <-chan struct{}) {
	q := s.queue
	if pause == untilSent && q.virtual == nil && !q.watched {
		q.watched = true
		q.sender.ExpectRoom(max(s.lane.Messages/4, 1)) // one wake-up for many messages, with most still to send
		q.mu.Unlock()
		q.sender.AwaitRoom()
		q.mu.Lock()
		q.watched = false
		return
	}
	var timeout <-chan time.Time
	if q.virtual == nil {
		timer := time.NewTimer(max(pause, minPause))
		defer timer.Stop()
		timeout = timer.C
	} else {
		q.virtual.stepBy(q.clock.Now().Add(max(pause, minPause)))
	}
	q.mu.Unlock()
	defer q.mu.Lock()
	select {
	case <-timeout:
	case <-stepped:
	case <-s.wakeup:
	case <-ctx.Done():
	case <-q.closed:
	case <-q.done:
	}
}
