package pace

import (
	"context"
	"time"

	"github.com/takt/takt/rt"
)

// This file decides whether a Queue has room for a Stream's message, and how the caller waits if there is no room. Every function
// here needs the queue's mutex.

// These are special results of pauseForRoom.
const (
	noWait    time.Duration = -1 // do not wait: the message fits, or push has failed
	untilSent time.Duration = 0  // wait for the thread to finish some messages
)

const (
	// minBacklogForTimer decides how a caller waits when its stream alone fills the capacity. If the stream's last message is due
	// more than this far ahead, the caller sleeps on a timer. That spares the sending thread the work of waking the caller.
	minBacklogForTimer = 20 * time.Millisecond
	// minPause is the resolution of Go's timers.
	minPause = time.Millisecond
	// maxPause is the longest time before a caller notices that another stream has freed room.
	maxPause = 100 * time.Millisecond
	// reserveHorizon decides who may use the reserve, which is extra room of the same size as the queue's capacity. A message that
	// is due reserveHorizon from now may use none of the reserve. A message that is due now may use all of it, and a message in
	// between may use a proportional part.
	//
	// The horizon is longer than the stalls of Go's runtime. It is shorter than the 300 ms of messages that the capacity should
	// hold, so streams that are all equally far ahead leave the reserve unused.
	reserveHorizon = 250 * time.Millisecond
)

// pauseForRoom returns noWait if s may queue a message of size bytes with the due time due. Otherwise it returns untilSent, or how
// long to pause before trying again.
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

// awaitRoom waits until pause is over or there is a reason to try again. It releases the queue's mutex while it waits. On a
// virtual clock, stepped is closed by the sender's next step: see [virtualDriver].
func (s *Stream) awaitRoom(ctx context.Context, pause time.Duration, stepped <-chan struct{}) {
	q := s.queue
	if pause == untilSent && q.virtual == nil && !q.awaitingRoom {
		q.awaitingRoom = true
		q.sender.ExpectRoom(max(s.messages.Messages/4, 1)) // wake once for many messages, while most are still queued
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
