package pace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/rt"
)

// ErrClosed is the error of using a Queue after Close.
var ErrClosed = errors.New("pace: the queue is closed")

// A QueueConfig describes a Queue. The zero value works and needs no privilege.
type QueueConfig struct {
	// Spin is as in [ticker.Loop]; at most 5 ms.
	Spin time.Duration
	// Thread describes the sending thread. It runs no Go code, so a real-time
	// priority does not make it exclusive. Under one, a thread with no time to
	// sleep is made to rest for 1 ms in every 8.
	Thread rt.Config
	// Messages and Bytes are the capacity. The defaults, 4096 and 6 MiB, hold
	// 200 ms of 20,000 full packets a second; the limits are 2^22 and 512 MiB.
	Messages, Bytes int
	// MaxLate, if set, drops and counts a message whose write cannot begin within
	// that time of when it was due.
	MaxLate time.Duration
}

const (
	// 200 ms of 20,000 full packets a second fit into the default capacity.
	defaultMessages = 4096
	defaultBytes    = 6 << 20

	maxSpin     = 5 * time.Millisecond
	maxMessages = 1 << 22
	maxBytes    = 1 << 29   // 512 MiB; the buffer is twice this, and must fit a 32-bit int
	maxAhead    = time.Hour // a later time was probably read from another clock

	// With this much queued, a caller that finds the queue full sleeps on a timer,
	// which spares the sending thread the work of waking it.
	ampleBacklog = 20 * time.Millisecond
)

func (c QueueConfig) validate() error {
	switch {
	case c.Messages < 0 || c.Messages > maxMessages:
		return fmt.Errorf("a capacity of %d messages is outside 1 to %d", c.Messages, maxMessages)
	case c.Bytes < 0 || c.Bytes > maxBytes:
		return fmt.Errorf("a capacity of %d bytes is outside 1 to %d", c.Bytes, maxBytes)
	case c.MaxLate < 0:
		return fmt.Errorf("MaxLate %v is negative", c.MaxLate)
	case c.Spin > maxSpin:
		return fmt.Errorf("the spin %v is over %v", c.Spin, maxSpin)
	}
	return checkSpin(c.Spin)
}

// A Queue writes messages at given times, on the monotonic clock of [rt.Now], from
// a thread that no garbage collection stops. It keeps the order of submission: a
// time earlier than its predecessor's goes right after it. It is safe for
// concurrent use, and must be closed.
//
// When the descriptor is full the queue waits, and finishes short writes. An error
// on a stream ends the queue; a datagram that is refused is counted, and the rest go on.
type Queue struct {
	bytes  int
	turn   chan struct{} // full while a caller is adding a message
	closed chan struct{}
	done   chan struct{} // the thread has ended

	mu      sync.Mutex // guards the feeding of sender, and these:
	sender  *engine.Sender
	tally   tally
	newest  rt.Time
	err     error // why no more is accepted
	stopped error // what ended the thread, or went wrong as it ended
}

// NewQueue starts a queue that writes to conn: a socket, pipe or terminal, such as
// a *net.UDPConn or an *os.File. On Linux it uses a duplicate of the descriptor, so
// it goes on if conn is closed, and the far end sees the end only after Close.
func NewQueue(conn syscall.Conn, c QueueConfig) (*Queue, error) {
	if conn == nil {
		return nil, errors.New("pace: the connection is nil")
	}
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	port, err := engine.OpenPort(conn)
	if err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	q := &Queue{
		bytes:  cmp.Or(c.Bytes, defaultBytes),
		turn:   make(chan struct{}, 1),
		closed: make(chan struct{}),
		done:   make(chan struct{}),
	}
	q.sender = engine.NewSender(port, cmp.Or(c.Messages, defaultMessages), q.bytes)
	q.sender.Tail = engine.NewTail(int64(c.Spin))
	q.sender.MaxLate = int64(c.MaxLate)
	started := make(chan error, 1)
	go q.run(port, c.Thread, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	return q, nil
}

func (q *Queue) run(port *engine.Port, thread rt.Config, started chan<- error) {
	defer close(q.done)
	undo, err := rt.LockThread(thread)
	if err != nil {
		started <- errors.Join(err, port.Close())
		return
	}
	settings, _ := rt.ReadSettings() // a priority may also be inherited
	q.sender.RealTime = settings.Policy.RealTime() || thread.Priority > 0
	q.sender.Bind()
	started <- nil
	q.sender.Run()
	err = errors.Join(port.Close(), undo())

	q.mu.Lock()
	defer q.mu.Unlock()
	q.sender.Reap(q.tally.add)
	m := q.sender.Oldest()
	if m != nil {
		q.tally.Bytes += int64(m.Written)
		if m.Errno != 0 {
			err = errors.Join(fmt.Errorf("write: %w", m.Errno), err)
			q.err = cmp.Or(q.err, fmt.Errorf("pace: the queue has stopped: %w", err))
		}
	}
	q.stopped = err
}

// SendAt queues a copy of b, to be written at due, or at once if that has passed.
// It blocks while the queue is full. On error the message was not queued.
func (q *Queue) SendAt(ctx context.Context, due rt.Time, b []byte) error {
	return q.send(ctx, due, b, netip.AddrPort{})
}

// SendToAt is [Queue.SendAt] to an address, on an unconnected UDP socket.
func (q *Queue) SendToAt(ctx context.Context, due rt.Time, b []byte, to netip.AddrPort) error {
	if !to.IsValid() || to.Port() == 0 {
		return fmt.Errorf("pace: %v is not an address and port to send to", to)
	}
	return q.send(ctx, due, b, to)
}

func (q *Queue) send(ctx context.Context, due rt.Time, b []byte, to netip.AddrPort) error {
	if len(b) > q.bytes {
		return fmt.Errorf("pace: a message of %d bytes is larger than the queue, which holds %d", len(b), q.bytes)
	}
	ahead := due.Sub(rt.Now())
	if ahead > maxAhead {
		return fmt.Errorf("pace: the time is %v ahead, and over an hour is refused; times count from rt.Now, not from 1970",
			ahead.Round(time.Second))
	}
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		pause, err := q.push(max(due, 0), b, to)
		if pause == queued {
			return err
		}
		q.awaitRoom(ctx, pause)
	}
	return ctx.Err()
}

// queued, as a pause, says that there is nothing to wait for.
const queued = -1

// push queues the message or else says how long to pause: 0 for just until there is room.
func (q *Queue) push(due rt.Time, b []byte, to netip.AddrPort) (pause time.Duration, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for expecting := false; q.err == nil; expecting = true {
		q.sender.Reap(q.tally.add)
		now := rt.Now()
		ok, err := q.sender.Push(int64(due), b, to)
		switch {
		case err != nil:
			return queued, fmt.Errorf("pace: %w", err)
		case ok:
			q.newest = max(q.newest, due)
			if due < now {
				q.tally.QueuedLate++
			}
			return queued, nil
		case q.newest.Sub(now) > ampleBacklog:
			return max(rt.Time(q.sender.Oldest().Due).Sub(now), time.Millisecond), nil
		case expecting:
			return 0, nil
		}
		q.sender.ExpectRoom()
	}
	return queued, q.err
}

func (q *Queue) awaitRoom(ctx context.Context, pause time.Duration) {
	if pause == 0 {
		q.sender.AwaitRoom()
		return
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	case <-q.closed:
	case <-q.done:
	}
}

// Stats returns the figures so far. It works after Close too.
func (q *Queue) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sender.Reap(q.tally.add)
	s := q.tally.stats()
	s.Unsent = int64(q.sender.Pending())
	return s
}

// Close sends what is queued, until ctx ends, and releases the thread. It does not
// close the connection. It returns nil only if every message was sent, or dropped
// under MaxLate; otherwise the error says how many were not, and why.
//
// Once ctx has ended, Close interrupts the thread with SIGURG, and waits at most a second more.
func (q *Queue) Close(ctx context.Context) error {
	q.mu.Lock()
	again := errors.Is(q.err, ErrClosed)
	q.err = ErrClosed
	q.mu.Unlock()
	if again {
		return ErrClosed
	}
	close(q.closed)
	q.sender.Finish()
	select {
	case <-q.done:
	case <-ctx.Done():
		go q.sender.Abort() // it may be the descriptor's last close, which can linger
		select {
		case <-q.done:
		case <-time.After(time.Second): // the kernel will not let go; the thread cleans up when it does
		}
	}

	s := q.Stats()
	q.mu.Lock()
	defer q.mu.Unlock()
	var errs []error
	if s.Unsent > 0 {
		errs = append(errs, fmt.Errorf("pace: %d messages were not sent: %w", s.Unsent, cmp.Or(q.stopped, ctx.Err())))
	} else if q.stopped != nil {
		errs = append(errs, fmt.Errorf("pace: %w", q.stopped))
	}
	if s.Failed > 0 {
		errs = append(errs, fmt.Errorf("pace: %d datagrams were refused, the first with: %w", s.Failed, q.tally.failure))
	}
	return errors.Join(errs...)
}
