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

	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace/internal/send"
)

// ErrClosed is returned by a Queue that is used after Close.
var ErrClosed = errors.New("pace: the queue is closed")

// A QueueConfig describes a Queue. The zero value works and needs no privilege.
type QueueConfig struct {
	// Spin is how long before a message is due the thread stops sleeping and busy-waits, as in [ticker.Loop]. It can be at most 5 ms.
	Spin time.Duration
	// Thread describes the sending thread. That thread runs no Go code, so a real-time priority does not imply Thread.Exclusive.
	// Under a real-time priority, a thread that is too busy to sleep is forced to sleep for 1 ms in every 8 ms.
	Thread rt.Config
	// Messages and Bytes are the capacity, which all streams share. The defaults, 4096 and 6 MiB, hold 200
	// ms of 20,000 full packets a second; the maxima are 2^22 and 512 MiB. With several streams, messages
	// that are due soon may use up to twice the capacity.
	Messages, Bytes int
	// MaxLate, if set, makes the queue drop a message whose write cannot begin within MaxLate of its due time. [Stats] counts
	// such messages as Dropped.
	MaxLate time.Duration
	// Batch, if set, is how early a datagram may be sent, in order to share a system call with a datagram that is due. That saves
	// CPU time, and makes the spacing less even. Batch can be at most 1 s.
	Batch time.Duration
	// Clock is the queue's source of time; nil is ticker.Monotonic. With a virtual clock, for tests, Spin
	// and Thread are ignored. The kernel's other clocks are an error.
	Clock ticker.Clock
}

const (
	// 200 ms of 20,000 full packets a second fit into the default capacity.
	defaultMessages = 4096
	defaultBytes    = 6 << 20

	maxSpin     = 5 * time.Millisecond
	maxMessages = 1 << 22
	maxBytes    = 1 << 29 // 512 MiB; twice this must fit a 32-bit int
	maxBatch    = time.Second
	maxAhead    = time.Hour // how far ahead a due time may be; a later time was probably read from another clock
)

func (c QueueConfig) validate() error {
	switch {
	case c.Messages < 0 || c.Messages > maxMessages:
		return fmt.Errorf("a capacity of %d messages is outside 1 to %d", c.Messages, maxMessages)
	case c.Bytes < 0 || c.Bytes > maxBytes:
		return fmt.Errorf("a capacity of %d bytes is outside 1 to %d", c.Bytes, maxBytes)
	case c.MaxLate < 0:
		return fmt.Errorf("MaxLate %v is negative", c.MaxLate)
	case c.Batch < 0 || c.Batch > maxBatch:
		return fmt.Errorf("a Batch of %v is outside 0 to %v", c.Batch, maxBatch)
	case c.Clock == ticker.Boot || c.Clock == ticker.Realtime || c.Clock == ticker.TAI:
		return errors.New("of the kernel's clocks, a queue keeps only ticker.Monotonic")
	case c.Spin > maxSpin:
		return fmt.Errorf("the spin %v is over %v", c.Spin, maxSpin)
	}
	return checkSpin(c.Spin)
}

// A Queue writes each message at its due time, on the clock of [Queue.Now], from a thread that garbage collection does not stop.
// It keeps the order of submission: a message that is due before its predecessor is written right after that predecessor. For
// sequences that are independent of each other, see [Queue.NewStream]. A Queue is safe for concurrent use, and must be closed.
//
// When the descriptor is full, the queue waits. After a short write, it writes the rest. An error on a byte stream ends the queue.
// A datagram that the kernel refuses is counted, and the queue goes on.
type Queue struct {
	capacity      send.Backlog // QueueConfig.Messages and Bytes, with the defaults applied
	clock         ticker.Clock
	virtual       *virtualDriver // nil on the kernel's clock
	defaultStream *Stream        // the stream that Queue.SendAt and Queue.SendToAt use
	closed        chan struct{}  // closed when Close is called
	done          chan struct{}  // closed when the thread has ended

	mu           sync.Mutex // guards the producer's side of sender, every Stream, and the fields below
	sender       *send.Sender
	stats        statsCollector
	awaitingRoom bool  // a caller is in the sender's AwaitRoom, which blocks a thread
	ended        bool  // the thread has ended
	err          error // why the queue accepts no more messages; nil while it accepts them
	threadErr    error // the error that ended the thread, or that occurred in its clean-up
}

// NewQueue starts a queue that writes to conn: a socket, pipe or terminal, such as a *net.UDPConn or
// an *os.File. On Linux the queue uses a duplicate of the descriptor. So it goes on if conn is closed,
// and the peer sees the end of the stream only after [Queue.Close].
func NewQueue(conn syscall.Conn, c QueueConfig) (*Queue, error) {
	if conn == nil {
		return nil, errors.New("pace: the connection is nil")
	}
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	out, err := send.OpenOutput(conn)
	if err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	q := &Queue{
		capacity: send.Backlog{Messages: cmp.Or(c.Messages, defaultMessages), Bytes: cmp.Or(c.Bytes, defaultBytes)},
		clock:    ticker.Monotonic,
		closed:   make(chan struct{}),
		done:     make(chan struct{}),
	}
	q.defaultStream = q.NewStream()
	// The slots are doubled for the reserve: see reserveHorizon. A buffer is at most an eighth larger than its message.
	q.sender = send.NewSender(out, 2*q.capacity.Messages, q.capacity.Bytes+q.capacity.Bytes/8)
	q.sender.MaxEarly = int64(c.Batch)
	q.sender.Tail = wait.NewTail(int64(c.Spin))
	q.sender.MaxLate = int64(c.MaxLate)
	if c.Clock != nil && c.Clock != ticker.Monotonic {
		q.clock = c.Clock
		q.virtual = newVirtualDriver(c.Clock, q.sender)
		c.Thread = rt.Config{}
	}
	started := make(chan error, 1)
	go q.run(out, c.Thread, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	return q, nil
}

// Now returns the time on the queue's clock. Compute the due times of messages from it.
func (q *Queue) Now() rt.Time { return q.clock.Now() }

// run is the goroutine of the sending thread. It applies the settings in thread, reports the result on started, and then writes
// messages to out until the sender ends.
func (q *Queue) run(out *send.Output, thread rt.Config, started chan<- error) {
	defer close(q.done)
	undo, err := rt.LockThread(thread)
	if err != nil {
		started <- errors.Join(err, out.Close())
		return
	}
	settings, _ := rt.ReadSettings() // a priority may also be inherited
	q.sender.RealTime = settings.Policy.RealTime() || thread.Priority > 0
	q.sender.Bind()
	started <- nil
	if q.virtual == nil {
		q.sender.Run()
	} else {
		err = q.virtual.run()
	}
	q.sender.Unbind()
	err = errors.Join(err, out.Close(), undo())

	q.mu.Lock()
	defer q.mu.Unlock()
	q.sender.Reap(q.stats.add)
	q.ended = true
	m := q.sender.Unfinished()
	if m != nil {
		q.stats.Bytes += int64(m.Written)
		if m.Errno != 0 {
			err = errors.Join(fmt.Errorf("write: %w", m.Errno), err)
			q.err = cmp.Or(q.err, fmt.Errorf("pace: the queue has stopped: %w", err))
		}
	}
	q.threadErr = err
}

// SendAt queues a copy of b, to be written at due, or at once if due has passed. It blocks while the queue is full. If SendAt
// returns an error, the message was not queued.
func (q *Queue) SendAt(ctx context.Context, due rt.Time, b []byte) error {
	return q.defaultStream.SendAt(ctx, due, b)
}

// SendToAt is [Queue.SendAt] to an address, on an unconnected UDP socket.
func (q *Queue) SendToAt(ctx context.Context, due rt.Time, b []byte, to netip.AddrPort) error {
	return q.defaultStream.SendToAt(ctx, due, b, to)
}

// Stats returns the statistics so far. It works after Close too.
func (q *Queue) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sender.Reap(q.stats.add)
	s := q.stats.snapshot()
	s.Unsent = int64(q.sender.Backlog().Messages)
	return s
}

// Close waits until the queued messages are sent or ctx ends, and then releases the thread. It does not close the
// connection. It returns nil only if every message was sent, withdrawn, or dropped under MaxLate; otherwise the error says
// how many were not, and why.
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
	q.virtual.wake()
	select {
	case <-q.done:
	case <-ctx.Done():
		go func() { // Abort may do the descriptor's last close, which can block under SO_LINGER
			q.sender.Abort()
			q.virtual.wake()
		}()
		select {
		case <-q.done:
		case <-time.After(time.Second): // the thread is stuck in the kernel, and cleans up when it returns
		}
	}

	s := q.Stats()
	q.mu.Lock()
	defer q.mu.Unlock()
	var errs []error
	if s.Unsent > 0 {
		errs = append(errs, fmt.Errorf("pace: %d messages were not sent: %w", s.Unsent, cmp.Or(q.threadErr, ctx.Err())))
	} else if q.threadErr != nil {
		errs = append(errs, fmt.Errorf("pace: %w", q.threadErr))
	}
	if s.Failed > 0 {
		errs = append(errs, fmt.Errorf("pace: %d datagrams were refused, the first with: %w", s.Failed, q.stats.firstFailure))
	}
	return errors.Join(errs...)
}
