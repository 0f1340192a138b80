package pace

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker/pace/internal/send"
)

// ErrStreamClosed is returned by a Stream that is used after its Close.
var ErrStreamClosed = errors.New("pace: the stream is closed")

// A Stream is one sequence of messages on a Queue. Its messages keep their order, and
// the queue merges all streams by due time, always writing a message whole.
// A stream has no goroutine and no buffer of its own. It is safe for concurrent use.
type Stream struct {
	queue    *Queue
	waitLock chan struct{} // a mutex that serves in order the callers that wait for room; only its holder tries to push
	wakeup   chan struct{} // makes the holder of waitLock try again

	// The queue's mutex guards these.
	messages send.MessageList
	waiting  int // the number of callers that wait for room
	closed   bool
}

// NewStream adds a stream to the queue. Close the stream when it has no more to send.
//
// Streams share the queue's capacity, and a message that fits is accepted at once. Beyond the capacity there is a
// reserve for messages that are due soon, so a stream that queues far ahead cannot block the others.
func (q *Queue) NewStream() *Stream {
	return &Stream{queue: q, waitLock: make(chan struct{}, 1), wakeup: make(chan struct{}, 1)}
}

// SendAt queues a copy of b, to be written at due, and after the stream's earlier messages.
// It blocks while the queue has no room for the message. If SendAt returns an error, the message was not queued.
func (s *Stream) SendAt(ctx context.Context, due rt.Time, b []byte) error {
	return s.send(ctx, due, b, netip.AddrPort{})
}

// SendToAt is [Stream.SendAt] to an address, on an unconnected UDP socket.
func (s *Stream) SendToAt(ctx context.Context, due rt.Time, b []byte, to netip.AddrPort) error {
	if !to.IsValid() || to.Port() == 0 {
		return fmt.Errorf("pace: %v is not an address and port to send to", to)
	}
	return s.send(ctx, due, b, to)
}

// Withdraw removes the stream's queued messages, and returns how many it removed. Messages that the queue has begun to
// send are still sent in full. Withdraw works before and after Close, and does not close the stream.
func (s *Stream) Withdraw() int {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ended {
		return 0
	}
	n := q.sender.Withdraw(&s.messages)
	q.stats.Withdrawn += int64(n)
	q.virtual.wake()
	notify(s.wakeup)
	return n
}

// Close ends the stream: it accepts no more messages, and calls that wait for room return ErrStreamClosed.
// Close does not wait. The queued messages are still sent, unless you call Withdraw.
func (s *Stream) Close() error {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	if s.closed {
		return ErrStreamClosed
	}
	s.closed = true
	notify(s.wakeup)
	return nil
}

// notify sends on c without blocking. It does nothing if c is full.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// send implements SendAt and SendToAt. For SendAt, to is the zero AddrPort.
func (s *Stream) send(ctx context.Context, due rt.Time, b []byte, to netip.AddrPort) error {
	q := s.queue
	if len(b) > q.capacity.Bytes {
		return fmt.Errorf("pace: a message of %d bytes is larger than the queue, which holds %d", len(b), q.capacity.Bytes)
	}
	due = max(due, 0)
	ahead := due.Sub(q.clock.Now())
	if ahead > maxAhead {
		return fmt.Errorf("pace: the time is %v ahead, and over an hour is refused; times count from Queue.Now, not from 1970",
			ahead.Round(time.Second))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if s.waiting == 0 {
		if pause, err := s.push(due, b, to); pause == noWait {
			return err
		}
	}

	s.waiting++
	defer func() { s.waiting-- }()
	q.mu.Unlock()
	select {
	case s.waitLock <- struct{}{}: // a channel serves its senders in order
		defer func() { <-s.waitLock }()
	case <-ctx.Done():
	}
	q.mu.Lock()
	for ctx.Err() == nil {
		stepped := q.virtual.nextStep() // before push, so as not to miss a step that makes room just after push
		pause, err := s.push(due, b, to)
		if pause == noWait {
			return err
		}
		s.awaitRoom(ctx, pause, stepped)
	}
	return ctx.Err()
}

// push tries once to queue the message. It returns noWait if it queued the message or failed with an error. Otherwise pause is the
// result of pauseForRoom, or untilSent. The caller holds the queue's mutex.
func (s *Stream) push(due rt.Time, b []byte, to netip.AddrPort) (pause time.Duration, err error) {
	q := s.queue
	if s.closed {
		return noWait, ErrStreamClosed
	}
	if q.err != nil {
		return noWait, q.err
	}
	q.sender.Reap(q.stats.add)
	now := q.clock.Now()
	pause = s.pauseForRoom(now, due, len(b))
	if pause != noWait {
		return pause, nil
	}
	ok, err := q.sender.Push(&s.messages, int64(due), b, to)
	if err != nil {
		return noWait, fmt.Errorf("pace: %w", err)
	}
	if !ok { // the thread has yet to give back the slots of withdrawn messages
		return untilSent, nil
	}
	if due < now {
		q.stats.QueuedLate++
	}
	q.virtual.wake()
	return noWait, nil
}
