package send

import (
	"math"
	"sync/atomic"
	"syscall"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/wait"
)

// maxBounces is how often a datagram is tried again before its error counts as its own.
const maxBounces = 2

// A Sender writes messages on time, merging its lanes by time. One thread runs it,
// and one goroutine at a time feeds it. Set its exported fields before Run.
//
// A message lives in a slot. The slot's number goes through the inbox to the thread, waits
// in the agenda, is claimed when it is due, and comes back through the outbox.
type Sender struct {
	Tail     wait.Tail
	MaxLate  int64 // 0 sends however late
	Early    int64 // how early a datagram may leave, to share a call with one that is due
	RealTime bool  // the thread is real-time, and needs the guard

	// Only the thread uses these.
	guard        wait.Guard
	restUntil    int64
	contention   contention
	agenda       agenda
	batch        batch
	claimed      [maxBatch]uint32 // slots, of which those from next to claims are still to be sent
	next, claims int
	virtual      bool  // the caller of Step keeps the time
	virtualNow   int64 // the time that it gave
	broken       bool  // an error has ended the stream

	sleeper       wait.Sleeper
	awaited       uint32 // the slot for whose time the thread is waiting, or none
	inbox, outbox mailbox
	port          *Port
	slots         []*Message
	work          wait.Gate // opens when there is something in the inbox
	room          wait.Gate // opens when the outbox holds what is wanted
	wanted        uint32    // in messages
	finishing     uint32    // 1 once Finish was called
	aborted       uint32    // 1 once Abort was called

	_    [cacheLine]byte
	feed feed
}

// NewSender returns a Sender with so many slots. It keeps idle buffers while all of its buffers fit into bufferBytes.
func NewSender(port *Port, slots, bufferBytes int) *Sender {
	s := &Sender{
		agenda:  newAgenda(slots),
		awaited: none,
		inbox:   newMailbox(2 * slots), // each may be there once more, as a withdrawal
		outbox:  newMailbox(slots),
		port:    port,
		slots:   make([]*Message, slots),
		feed:    feed{buffers: buffers{limit: bufferBytes}},
	}
	s.room.Open()
	return s
}

// Bind ties the sender to the calling thread, to which the goroutine must be locked.
func (s *Sender) Bind() {
	s.sleeper.Bind()
	s.contention.queue.Open()
}

// Unbind releases what Bind took.
func (s *Sender) Unbind() { s.contention.queue.Close() }

// Run sends until Finish and the last message, until Abort, or until an error
// that ends the stream. It returns having left any real-time policy.
//
//go:nosplit
//go:norace
func (s *Sender) Run() {
	nosplit.Enter()
	s.loop()
	nosplit.LeaveRealTime()
	nosplit.Exit()
}

// Step is Run for a virtual clock: it sends what is due by now, and does not wait for more.
// It returns the time of the next message, the largest time if there is none, and whether Run would go on.
func (s *Sender) Step(now int64) (next int64, more bool) {
	s.virtual = true
	s.virtualNow = now
	finishing := atomic.LoadUint32(&s.finishing) != 0
	s.Run()
	switch {
	case s.broken || s.isAborted():
		return 0, false
	case s.agenda.size == 0:
		return math.MaxInt64, !finishing
	}
	return s.agenda.entries[0].at, true
}

//go:nosplit
//go:norace
func (s *Sender) now() int64 {
	if s.virtual {
		return s.virtualNow
	}
	return nosplit.Now()
}

//go:nosplit
//go:norace
func (s *Sender) isAborted() bool { return atomic.LoadUint32(&s.aborted) != 0 }

//go:nosplit
//go:norace
func (s *Sender) loop() {
	for s.awaitMessage() {
		if !s.virtual && !s.awaitTime() {
			continue
		}
		s.claim()
		for s.next < s.claims {
			if s.claims-s.next > 1 && s.sendBatch() {
				continue
			}
			if !s.send(s.slots[s.claimed[s.next]]) {
				return
			}
			s.giveBack(s.claimed[s.next])
			s.next++
		}
	}
}

// awaitMessage returns true with a message in the agenda, or false if the loop is to end.
//
//go:nosplit
//go:norace
func (s *Sender) awaitMessage() bool {
	for {
		s.sleeper.Rearm()
		finishing := atomic.LoadUint32(&s.finishing) != 0
		s.readInbox()
		switch {
		case s.isAborted():
			return false
		case s.virtual:
			return s.agenda.dueBy(s.virtualNow)
		case s.agenda.size > 0:
			return true
		case finishing:
			return false
		}
		s.work.Shut()
		if s.inbox.waiting() == 0 && atomic.LoadUint32(&s.finishing) == 0 {
			s.work.Await()
		}
	}
}

//go:nosplit
//go:norace
func (s *Sender) readInbox() {
	for range s.inbox.waiting() {
		slot := s.inbox.take()
		if slot&withdrawal == 0 {
			s.agenda.add(slot, s.slots[slot].at)
		} else {
			s.giveBack(slot - withdrawal)
		}
	}
}

//go:nosplit
//go:norace
func (s *Sender) giveBack(slot uint32) {
	s.agenda.remove(slot)
	s.outbox.put(slot)
	if !s.room.IsOpen() && s.outbox.waiting() >= atomic.LoadUint32(&s.wanted) {
		s.room.Open()
	}
}

// awaitTime waits for the first message in the agenda. It reports false if another may have become the first.
//
//go:nosplit
//go:norace
func (s *Sender) awaitTime() bool {
	now := nosplit.Now()
	due := s.agenda.entries[0].at
	if due > now {
		// From here on, Push wakes the thread for an earlier message.
		atomic.StoreUint32(&s.awaited, s.agenda.entries[0].slot)
		if s.inbox.waiting() > 0 {
			atomic.StoreUint32(&s.awaited, none)
			return false
		}
	}
	target := due
	// An ordinary thread skips an automatic tail while it competes for its CPU.
	if s.RealTime || s.Tail.Fixed() || !s.contention.present(now) {
		target = s.Tail.Target(now, due)
	}
	if s.RealTime {
		s.restUntil = max(s.restUntil, s.guard.Rest(now)) // a rest that is cut short goes on
		target = max(target, s.restUntil)
	}
	if target > now {
		from := now
		now = s.sleeper.Sleep(target)
		s.Tail.Slept(from, target, now)
	}
	s.sleeper.Spin(now, due)
	atomic.StoreUint32(&s.awaited, none)
	return !s.sleeper.Woken()
}

// claim takes the first message from the agenda, and the datagrams that may go with it.
// Once claimed, a message cannot be withdrawn.
//
//go:nosplit
//go:norace
func (s *Sender) claim() {
	s.next = 0
	s.claims = 0
	until := s.now() + s.Early
	if !s.port.Datagrams || !s.agenda.severalDueBy(until) {
		slot := s.claimFirst()
		if s.claims == 0 { // otherwise giveBack removes it, so that sorting the agenda does not delay the write
			s.agenda.remove(slot)
		}
		return
	}
	s.readInbox() // it may hold some that go between those
	if !s.agenda.dueBy(until - s.Early) {
		return // those that were due have been withdrawn
	}
	for s.claims < maxBatch && s.agenda.dueBy(until) {
		s.agenda.remove(s.claimFirst())
	}
}

//go:nosplit
//go:norace
func (s *Sender) claimFirst() (slot uint32) {
	slot = s.agenda.entries[0].slot
	if atomic.CompareAndSwapUint32(&s.slots[slot].state, queued, claimed) {
		s.claimed[s.claims] = slot
		s.claims++
	}
	return slot
}

// sendBatch sends some of the claimed datagrams in one call. It reports false if none went:
// send then finds out what is wrong with the first.
//
//go:nosplit
//go:norace
func (s *Sender) sendBatch() bool {
	now := s.now()
	s.batch.reset()
	for i := s.next; i < s.claims; i++ {
		m := s.slots[s.claimed[i]]
		if (s.MaxLate > 0 && now-m.Due > s.MaxLate) || !s.batch.add(m.data, &m.to) {
			if i == s.next {
				return false
			}
			break
		}
	}
	sent := s.batch.send(s.port)
	if sent == 0 && isBounce(s.batch.errno) {
		s.slots[s.claimed[s.next]].Bounces++
	}
	now = s.now()
	for range sent {
		m := s.slots[s.claimed[s.next]]
		m.Written = int32(len(m.data))
		m.Late = now - m.Due
		s.giveBack(m.slot)
		s.next++
	}
	return sent > 0
}

// send reports false if the stream has ended, with m unfinished.
//
//go:nosplit
//go:norace
func (s *Sender) send(m *Message) bool {
	for !s.isAborted() {
		if s.MaxLate > 0 && m.Written == 0 {
			full := s.port.blocks && !s.port.awaitRoom(false)
			if s.now()-m.Due > s.MaxLate {
				m.Outcome = Expired
				return true
			}
			if full {
				continue
			}
		}
		n, errno := s.port.write(m.data[m.Written:], &m.to)
		m.Written += int32(n)
		switch {
		case errno == 0 && int(m.Written) == len(m.data):
			m.Late = s.now() - m.Due
			return true
		case errno == 0 || errno == syscall.EAGAIN || errno == syscall.EINTR:
			s.port.awaitRoom(n == 0)
		case s.isAborted(): // Abort caused the error
		case !s.port.Datagrams || endsDatagrams(errno):
			m.Errno = errno
			s.broken = true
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

// isBounce reports whether errno is how a socket says that an earlier datagram found no receiver.
//
//go:nosplit
//go:norace
func isBounce(errno syscall.Errno) bool {
	return errno == syscall.ECONNREFUSED || errno == syscall.EHOSTUNREACH || errno == syscall.ENETUNREACH
}
