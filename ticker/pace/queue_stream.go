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

// ErrStreamClosed is the error of using a Stream after its Close.
var ErrStreamClosed = errors.New("pace: the stream is closed")

// A Stream is one sequence of messages on a Queue. Its messages keep their order, and
// the queue merges all streams by due time, always writing a message whole.
// A stream has no goroutine and no buffer of its own. It is safe for concurrent use.
type Stream struct {
	queue  *Queue
	turn   chan struct{} // full while a caller is first in line for room
	wakeup chan struct{} // makes that caller look again

	// The queue's mutex guards these.
	lane    send.Lane
	waiting int // callers in line
	closed  bool
}

// NewStream adds a stream to the queue. Close it when it has no more to send.
//
// Streams share the queue's capacity, and a message that fits is accepted at once. Beyond that
// there is a reserve for messages that are due soon, so a stream far ahead cannot hold up the others.
func (q *Queue) NewStream() *Stream {
	return &Stream{queue: q, turn: make(chan struct{}, 1), wakeup: make(chan struct{}, 1)}
}

// SendAt queues a copy of b, to be written at due, and after the stream's earlier messages.
// It blocks while the queue has no room for it. On error the message was not queued.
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

// Withdraw takes back the stream's queued messages, and returns how many. Those that the queue
// has begun to send still go, whole. It works before and after Close, and does not close the stream.
func (s *Stream) Withdraw() int {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ended {
		return 0
	}
	n := q.sender.Withdraw(&s.lane)
	q.tally.Withdrawn += int64(n)
	q.virtual.wake()
	nudge(s.wakeup)
	return n
}

// Close ends the stream: it accepts no more, and calls that wait for room return ErrStreamClosed.
// Close does not wait. What is queued is still sent, unless you Withdraw it.
func (s *Stream) Close() error {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	if s.closed {
		return ErrStreamClosed
	}
	s.closed = true
	nudge(s.wakeup)
	return nil
}

// nudge leaves a token in c, unless one is there.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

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
	case s.turn <- struct{}{}: // a channel serves its senders in order
		defer func() { <-s.turn }()
	case <-ctx.Done():
	}
	q.mu.Lock()
	for ctx.Err() == nil {
		stepped := q.virtual.nextStep() // first, so that a step which makes room just after the push is not missed
		pause, err := s.push(due, b, to)
		if pause == noWait {
			return err
		}
		s.awaitRoom(ctx, pause, stepped)
	}
	return ctx.Err()
}

// push queues the message, fails, or says how long to pause. It needs the queue's mutex.
func (s *Stream) push(due rt.Time, b []byte, to netip.AddrPort) (pause time.Duration, err error) {
	q := s.queue
	if s.closed {
		return noWait, ErrStreamClosed
	}
	if q.err != nil {
		return noWait, q.err
	}
	q.sender.Reap(q.tally.add)
	now := q.clock.Now()
	pause = s.untilRoom(now, due, len(b))
	if pause != noWait {
		return pause, nil
	}
	ok, err := q.sender.Push(&s.lane, int64(due), b, to)
	if err != nil {
		return noWait, fmt.Errorf("pace: %w", err)
	}
	if !ok { // the thread has yet to give back the slots of withdrawn messages
		return untilSent, nil
	}
	if due < now {
		q.tally.QueuedLate++
	}
	q.virtual.wake()
	return noWait, nil
}
