package engine

import (
	"math/bits"
	"net/netip"
	"sync/atomic"
	"syscall"
)

// An Outcome is what became of a message.
type Outcome uint8

// The outcomes.
const (
	Sent    Outcome = iota
	Expired         // it was later than MaxLate
	Failed          // the kernel refused this datagram; others may still go
)

// maxBounces is how often a datagram is tried again before its error counts as its own.
const maxBounces = 2

// A Message is one write, and its result.
type Message struct {
	Due, Late int64 // Late is when the write returned, less Due
	Size      int
	Written   int
	Bounces   int // errors that earlier datagrams had left on the socket
	Errno     syscall.Errno
	Outcome   Outcome
	offset    int
	to        address
}

// A Sender writes messages on time, in order. One thread runs it, and one
// goroutine at a time feeds it. Set its exported fields before Run.
type Sender struct {
	Tail     Tail
	MaxLate  int64 // 0 sends however late
	RealTime bool  // the thread is real-time, and needs the guard

	sleeper    sleeper
	guard      Guard
	contention contention
	port       *Port
	slots      []Message
	// A message starts in the first half, and may run on into the second.
	bytes []byte

	// The messages before reaped are accounted for, those before tail are done,
	// and those before head are queued.
	reaped, tail, head uint32
	capacity           uint32 // in messages
	offset             int    // where in bytes the next message starts
	used               int    // bytes of the messages not yet reaped
	work               uint32 // a gate that opens when there is a message to send
	room               uint32 // a gate that opens when a message is done
	finishing          uint32 // 1 once Finish was called
}

// NewSender returns a Sender that holds so many messages and bytes.
func NewSender(port *Port, messages, bytes int) *Sender {
	return &Sender{
		port:     port,
		slots:    make([]Message, 1<<bits.Len(uint(messages-1))), // a power of two, so that slot need not divide
		bytes:    make([]byte, 2*bytes),
		capacity: uint32(messages),
		room:     1,
	}
}

// Bind ties the sender to the calling thread, to which the goroutine must be locked.
func (s *Sender) Bind() {
	s.sleeper.bind()
	s.contention.queue.open()
}

// Run sends until Finish and the last message, until Abort, or until an error
// that ends the stream. It returns having left any real-time policy.
func (s *Sender) Run() {
	detach(nil, s)
	s.contention.queue.close()
}

// Push queues a copy of b, if there is room.
func (s *Sender) Push(due int64, b []byte, to netip.AddrPort) (bool, error) {
	if s.head-s.reaped == s.capacity || s.used+len(b) > len(s.bytes)/2 {
		return false, nil
	}
	address, err := s.port.address(to)
	if err != nil {
		return false, err
	}
	*s.slot(s.head) = Message{Due: due, Size: len(b), offset: s.offset, to: address}
	copy(s.bytes[s.offset:], b)
	s.offset = (s.offset + len(b)) % (len(s.bytes) / 2)
	s.used = s.used + len(b)
	atomic.StoreUint32(&s.head, s.head+1)
	openGate(&s.work)
	return true, nil
}

// Reap hands over the messages that are done, and frees their room.
func (s *Sender) Reap(take func(*Message)) {
	for tail := atomic.LoadUint32(&s.tail); s.reaped != tail; s.reaped++ {
		take(s.slot(s.reaped))
		s.used -= s.slot(s.reaped).Size
	}
}

// Oldest returns the first message not yet reaped, or nil. While Run lasts, only
// its Due may be read.
func (s *Sender) Oldest() *Message {
	if s.reaped == s.head {
		return nil
	}
	return s.slot(s.reaped)
}

// Pending returns how many messages are not yet reaped.
func (s *Sender) Pending() int { return int(s.head - s.reaped) }

// ExpectRoom makes the next message that is done end AwaitRoom. Reap after it.
func (s *Sender) ExpectRoom() { atomic.StoreUint32(&s.room, 0) }

// AwaitRoom waits for that message, for a millisecond at most. It needs no lock.
func (s *Sender) AwaitRoom() { peekGate(&s.room) }

// Finish says that no more will be pushed.
func (s *Sender) Finish() {
	atomic.StoreUint32(&s.finishing, 1)
	openGate(&s.work)
}

// Abort ends Run, even in the middle of a write.
func (s *Sender) Abort() {
	s.sleeper.wake()
	s.Finish()
	s.port.cut(&s.sleeper)
}

//go:nosplit
//go:norace
func (s *Sender) slot(i uint32) *Message { return &s.slots[i&uint32(len(s.slots)-1)] }

//go:nosplit
//go:norace
func (s *Sender) loop() {
	for s.awaitMessage() {
		m := s.slot(s.tail)
		if !s.wait(m.Due) || !s.send(m) {
			return
		}
		atomic.StoreUint32(&s.tail, s.tail+1)
		openGate(&s.room)
	}
}

//go:nosplit
//go:norace
func (s *Sender) awaitMessage() bool {
	for atomic.LoadUint32(&s.head) == s.tail {
		atomic.StoreUint32(&s.work, 0)
		finishing := atomic.LoadUint32(&s.finishing) != 0
		if atomic.LoadUint32(&s.head) != s.tail {
			break
		}
		if finishing {
			return false
		}
		awaitGate(&s.work)
	}
	return true
}

// wait reports false if it was aborted.
//
//go:nosplit
//go:norace
func (s *Sender) wait(due int64) bool {
	now := nanotime()
	target := due
	// An ordinary thread skips an automatic tail while it competes for its CPU.
	if s.RealTime || s.Tail.wake == 0 || !s.contention.present(now) {
		target = s.Tail.Target(now, due)
	}
	if s.RealTime {
		target = max(target, s.guard.Rest(now))
	}
	if target > now {
		from := now
		now = s.sleeper.sleep(target)
		s.Tail.Slept(from, target, now)
	}
	s.sleeper.spin(now, due)
	return !s.sleeper.isWoken()
}

// send reports false if the stream has ended, with m unfinished.
//
//go:nosplit
//go:norace
func (s *Sender) send(m *Message) bool {
	for !s.sleeper.isWoken() {
		if s.MaxLate > 0 && m.Written == 0 {
			full := s.port.blocks && !s.port.awaitRoom(false)
			if nanotime()-m.Due > s.MaxLate {
				m.Outcome = Expired
				return true
			}
			if full {
				continue
			}
		}
		n, errno := s.port.write(s.bytes[m.offset+m.Written:m.offset+m.Size], &m.to)
		m.Written += n
		switch {
		case errno == 0 && m.Written == m.Size:
			m.Late = nanotime() - m.Due
			return true
		case errno == 0 || errno == syscall.EAGAIN || errno == syscall.EINTR:
			s.port.awaitRoom(n == 0)
		case s.sleeper.isWoken(): // Abort caused the error
		case !s.port.Datagrams || endsDatagrams(errno):
			m.Errno = errno
			return false
		case m.Bounces < maxBounces && errno != syscall.EMSGSIZE:
			// A socket reports an earlier datagram's ICMP error in place of sending this one.
			m.Bounces++
		default:
			m.Outcome = Failed
			m.Errno = errno
			m.Bounces = 0
			return true
		}
	}
	return false
}

//go:nosplit
//go:norace
func endsDatagrams(errno syscall.Errno) bool {
	return errno == syscall.EPIPE || errno == syscall.ENOTCONN || errno == syscall.ECONNRESET
}
