package pace

import (
	"context"
	"time"

	"github.com/takt/takt/rt"
)

// This file decides whether a queue has room for a stream's message, and how the caller waits if it
// has none. Everything in it needs the queue's mutex.

// These are special results of pauseForRoom.
const (
	noWait    time.Duration = -1 // there is nothing to wait for
	untilSent time.Duration = 0  // wait for the thread to finish some messages
)

const (
	// minBacklogForTimer is how far ahead a stream must be queued for a caller that finds no room to sleep
	// on a timer. That spares the sending thread the work of waking the caller.
	minBacklogForTimer = 20 * time.Millisecond
	// minPause is the resolution of Go's timers.
	minPause = time.Millisecond
	// maxPause is the longest time before a caller notices that another stream has freed room.
	maxPause = 100 * time.Millisecond
	// Beyond its capacity a queue has a reserve of the same size. A message that is due reserveHorizon
	// from now may use none of the reserve. A message that is due now may use all of it, and a message in
	// between may use a proportional part. The horizon outlasts Go's stalls, and is less than the 300 ms
	// that the capacity should hold: so streams that are all equally far ahead leave the reserve unused.
	reserveHorizon = 250 * time.Millisecond
)

// pauseForRoom returns noWait if s may queue a message of size bytes for due. Otherwise it returns how long to pause before trying again.
func (s *Stream) pauseForRoom(now, due rt.Time, size int) time.Duration {
	q := s.queue
	first, last := s.messages.Span()
	if s.messages.Messages >= q.capacity.Messages || s.messages.Bytes+size > q.capacity.Bytes {
		if rt.Time(last).Sub(now) <= minBacklogForTimer {
			return untilSent
		}
		return min(max(rt.Time(first).Sub(now), minPause), maxPause)
	}

	backlog := q.sender.Backlog()
	fill := max(float64(backlog.Messages+1)/float64(q.capacity.Messages), float64(backlog.Bytes+size)/float64(q.capacity.Bytes))
	ahead := max(due, rt.Time(last), now).Sub(now)
	reserve := 1 - float64(min(ahead, reserveHorizon))/float64(reserveHorizon)
	switch {
	case fill <= 1+reserve:
		return noWait
	case ahead < minPause:
		return untilSent
	}
	// Pausing for a quarter of ahead lets each wake-up queue several messages, and leaves three quarters as a margin for a stall.
	return min(max(ahead/4, minPause), maxPause)
}

// awaitRoom releases the queue's mutex, and waits until pause is over or there is a reason to try
// again. On a virtual clock, stepped is closed by the sender's next step.
func (s *Stream) awaitRoom(ctx context.Context, pause time.Duration, stepped <-chan struct{}) {
	q := s.queue
	if pause == untilSent && q.virtual == nil && !q.awaitingRoom {
		q.awaitingRoom = true
		q.sender.ExpectRoom(max(s.messages.Messages/4, 1)) // one wake-up for many messages, with most still to send
		q.mu.Unlock()
		q.sender.AwaitRoom()
		q.mu.Lock()
		q.awaitingRoom = false
		return
	}
	var timeout <-chan time.Time
	if q.virtual == nil {
		timer := time.NewTimer(max(pause, minPause))
		defer timer.Stop()
		timeout = timer.C
	} else {
		q.virtual.scheduleStep(q.clock.Now().Add(max(pause, minPause)))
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
