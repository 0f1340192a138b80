package pace

import (
	"context"
	"time"

	"github.com/takt/takt/internal/engine"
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
	// farAhead is several times the lead that outlasts Go's stalls. On a shared queue, a message this far ahead
	// may fill farShare of the room, one that is due may fill it all, and those between are in proportion.
	farAhead = 600 * time.Millisecond
	farShare = 0.25
)

// untilRoom returns noWait if the stream may queue a message now, or else how long to pause before it asks again.
func (s *Stream) untilRoom(now, due rt.Time, size int) time.Duration {
	q := s.queue
	first, last := s.lane.Span()
	alone := s == q.own && q.streams == 0 && q.sender.Load() == s.lane.Load
	limit := q.capacity
	if !alone {
		limit = half(limit)
	}
	full := s.lane.Messages >= limit.Messages || s.lane.Bytes+size > limit.Bytes
	if full && s.lane.Messages > 0 {
		if rt.Time(last).Sub(now) <= ampleBacklog {
			return untilSent
		}
		return min(max(rt.Time(first).Sub(now), minPause), maxPause)
	}
	if alone {
		return noWait
	}

	load := q.sharedLoad()
	fits := load.Messages < q.capacity.Messages && load.Bytes+size <= q.capacity.Bytes
	fill := max(float64(load.Messages)/float64(q.capacity.Messages), float64(load.Bytes+size)/float64(q.capacity.Bytes))
	ahead := max(due, rt.Time(last)).Sub(now)
	share := 1 - (1-farShare)*float64(min(ahead, farAhead))/float64(farAhead)
	switch {
	case fits && fill <= share:
		return noWait
	case ahead < minPause:
		return untilSent
	}
	// A quarter of the lead is long enough to queue several messages for each wake-up, and leaves most of it for a stall.
	return min(max(ahead/4, minPause), maxPause)
}

// sharedLoad is the load that counts against the capacity of a shared queue. It leaves out
// what the queue's own stream took beyond half while it was alone, so that newcomers find room.
func (q *Queue) sharedLoad() engine.Load {
	load := q.sender.Load()
	share := half(q.capacity)
	load.Messages -= max(q.own.lane.Messages-share.Messages, 0)
	load.Bytes -= max(q.own.lane.Bytes-share.Bytes, 0)
	return load
}

func half(l engine.Load) engine.Load {
	return engine.Load{Messages: l.Messages / 2, Bytes: l.Bytes / 2}
}

// awaitRoom releases the queue's mutex for a pause, or until there is reason to look again.
func (s *Stream) awaitRoom(ctx context.Context, pause time.Duration) {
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
	var stepped <-chan struct{}
	if q.virtual == nil {
		timer := time.NewTimer(max(pause, minPause))
		defer timer.Stop()
		timeout = timer.C
	} else {
		stepped = q.virtual.stepWithin(max(pause, minPause))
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
