package send

import (
	"math"
	"sync/atomic"
	"syscall"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/wait"
)

// maxBounces is how often a failed datagram is sent again, in case the error was a bounce: an ICMP error for an earlier datagram.
const maxBounces = 2

// A Sender writes messages on time, merging its message lists by time. One thread runs it, and one goroutine
// at a time, the producer, pushes messages to it. Set its exported fields before Run.
//
// Each message has a slot, which is its index in slots. The producer puts the slot into the inbox. The thread moves it from there
// to the heap. When the message is due, the thread claims it, so that it can no longer be withdrawn, and writes it. The thread
// then returns the slot through the outbox.
type Sender struct {
	Tail     wait.Tail // plans the busy-wait before each due time
	MaxLate  int64     // in nanoseconds; a message that is later than this is dropped, and 0 drops none
	MaxEarly int64     // how many nanoseconds early a datagram may be sent, to share a system call with one that is due
	RealTime bool      // the thread has a real-time policy, so guard forces it to sleep if it stays busy

	// Only the thread uses these.
	guard                   wait.Guard
	restUntil               int64 // the end of the latest forced sleep
	contention              contentionMonitor
	heap                    dueHeap
	batch                   batch
	claimed                 [maxBatch]uint32 // the slots of the messages that were claimed together
	nextClaimed, numClaimed int              // claimed[nextClaimed:numClaimed] are still to be sent
	virtual                 bool             // the time comes from the caller of Step, not from the kernel
	virtualNow              int64            // the time that was last passed to Step
	broken                  bool             // a write has failed with an error that ends the Sender

	sleeper       wait.Sleeper
	awaitedSlot   uint32   // the slot of the message that the thread is waiting to send, or none
	inbox, outbox slotRing // carry slots from the producer to the thread, and back
	out           *Output
	slots         []*Message // the message of each slot; nil until the slot is first used
	work          wait.Gate  // opens when there is something in the inbox
	room          wait.Gate  // opens when the outbox holds roomWanted messages
	roomWanted    uint32     // the argument of the latest ExpectRoom
	finishing     uint32     // 1 once Finish was called
	aborted       uint32     // 1 once Abort was called

	_        [cacheLine]byte
	producer producerState
}

// NewSender returns a Sender that writes to out. slots is the maximum number of messages that it holds. The Sender keeps idle
// buffers for reuse as long as all its buffers together fit into bufferBytes.
func NewSender(out *Output, slots, bufferBytes int) *Sender {
	s := &Sender{
		heap:        newDueHeap(slots),
		awaitedSlot: none,
		inbox:       newSlotRing(2 * slots), // each slot may be there a second time, as a withdrawal
		outbox:      newSlotRing(slots),
		out:         out,
		slots:       make([]*Message, slots),
		producer:    producerState{buffers: bufferPool{maxBytes: bufferBytes}},
	}
	s.room.Open()
	return s
}

// Bind ties the sender to the calling thread, to which the goroutine must be locked.
func (s *Sender) Bind() {
	s.sleeper.Bind()
	s.contention.runQueue.Open()
}

// Unbind releases the descriptor that Bind opened.
func (s *Sender) Unbind() { s.contention.runQueue.Close() }

// Run sends messages. It returns when Finish was called and the last message is sent, after Abort, or after a write error that no
// later message could avoid. Before it returns, it takes the thread out of any real-time policy.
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
// next is the time of the next message, or math.MaxInt64 if there is no message. more reports whether Run would go on.
func (s *Sender) Step(now int64) (next int64, more bool) {
	s.virtual = true
	s.virtualNow = now
	finishing := atomic.LoadUint32(&s.finishing) != 0
	s.Run()
	switch {
	case s.broken || s.isAborted():
		return 0, false
	case s.heap.size == 0:
		return math.MaxInt64, !finishing
	}
	return s.heap.entries[0].at, true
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
		for s.nextClaimed < s.numClaimed {
			if s.numClaimed-s.nextClaimed > 1 && s.sendBatch() {
				continue
			}
			if !s.send(s.slots[s.claimed[s.nextClaimed]]) {
				return
			}
			s.returnSlot(s.claimed[s.nextClaimed])
			s.nextClaimed++
		}
	}
}

// awaitMessage waits until the heap holds a message, and returns true. It returns false if the loop is to end. On a virtual clock
// it does not wait, and reports whether a message is due.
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
			return s.heap.dueBy(s.virtualNow)
		case s.heap.size > 0:
			return true
		case finishing:
			return false
		}
		s.work.Shut()
		if s.inbox.len() == 0 && atomic.LoadUint32(&s.finishing) == 0 {
			s.work.Await()
		}
	}
}

// readInbox empties the inbox. It adds new messages to the heap, and returns the slots of withdrawn messages to the producer.
//
//go:nosplit
//go:norace
func (s *Sender) readInbox() {
	for range s.inbox.len() {
		slot := s.inbox.take()
		if slot&withdrawFlag == 0 {
			s.heap.add(slot, s.slots[slot].at)
		} else {
			s.returnSlot(slot - withdrawFlag)
		}
	}
}

// returnSlot takes slot out of the heap, and gives it back to the producer through the outbox.
//
//go:nosplit
//go:norace
func (s *Sender) returnSlot(slot uint32) {
	s.heap.remove(slot)
	s.outbox.put(slot)
	if !s.room.IsOpen() && s.outbox.len() >= atomic.LoadUint32(&s.roomWanted) {
		s.room.Open()
	}
}

// awaitTime waits until the first message in the heap is due. It reports false if another message may have become the first.
//
//go:nosplit
//go:norace
func (s *Sender) awaitTime() bool {
	now := nosplit.Now()
	due := s.heap.entries[0].at
	if due > now {
		// From here on, Push wakes the thread for an earlier message.
		atomic.StoreUint32(&s.awaitedSlot, s.heap.entries[0].slot)
		if s.inbox.len() > 0 {
			atomic.StoreUint32(&s.awaitedSlot, none)
			return false
		}
	}
	target := due
	// A thread without a real-time policy skips the busy-wait of SpinAuto while it competes for its CPU.
	if s.RealTime || s.Tail.Fixed() || !s.contention.isContended(now) {
		target = s.Tail.Target(now, due)
	}
	if s.RealTime {
		s.restUntil = max(s.restUntil, s.guard.Rest(now)) // an interrupted forced sleep is resumed
		target = max(target, s.restUntil)
	}
	if target > now {
		from := now
		now = s.sleeper.Sleep(target)
		s.Tail.Slept(from, target, now)
	}
	s.sleeper.Spin(now, due)
	atomic.StoreUint32(&s.awaitedSlot, none)
	return !s.sleeper.Woken()
}

// claim fills s.claimed with the first message of the heap, and with the datagrams that may share its system call. Once claimed, a
// message cannot be withdrawn.
//
//go:nosplit
//go:norace
func (s *Sender) claim() {
	s.nextClaimed = 0
	s.numClaimed = 0
	until := s.now() + s.MaxEarly
	if !s.out.Datagrams || !s.heap.severalDueBy(until) {
		slot := s.claimFirst()
		if s.numClaimed == 0 { // the message was withdrawn; returnSlot removes a claimed one later, so as not to delay the write
			s.heap.remove(slot)
		}
		return
	}
	s.readInbox() // the inbox may hold messages that are due between those in the heap
	if !s.heap.dueBy(until - s.MaxEarly) {
		return // the messages that were due have been withdrawn
	}
	for s.numClaimed < maxBatch && s.heap.dueBy(until) {
		s.heap.remove(s.claimFirst())
	}
}

// claimFirst adds the first message of the heap to s.claimed, unless that message was withdrawn. In both cases it returns the
// message's slot, and leaves the slot in the heap.
//
//go:nosplit
//go:norace
func (s *Sender) claimFirst() (slot uint32) {
	slot = s.heap.entries[0].slot
	if atomic.CompareAndSwapUint32(&s.slots[slot].state, queued, claimed) {
		s.claimed[s.numClaimed] = slot
		s.numClaimed++
	}
	return slot
}

// sendBatch sends some of the claimed datagrams in one system call. It reports false if it sent none. The caller then passes the
// first datagram to Sender.send, which finds out what is wrong with it.
//
//go:nosplit
//go:norace
func (s *Sender) sendBatch() bool {
	now := s.now()
	s.batch.reset()
	for i := s.nextClaimed; i < s.numClaimed; i++ {
		m := s.slots[s.claimed[i]]
		if (s.MaxLate > 0 && now-m.Due > s.MaxLate) || !s.batch.add(m.data, &m.to) {
			if i == s.nextClaimed {
				return false
			}
			break
		}
	}
	sent := s.batch.send(s.out)
	if sent == 0 && isBounce(s.batch.errno) {
		s.slots[s.claimed[s.nextClaimed]].Bounces++
	}
	now = s.now()
	for range sent {
		m := s.slots[s.claimed[s.nextClaimed]]
		m.Written = int32(len(m.data))
		m.Late = now - m.Due
		s.returnSlot(m.slot)
		s.nextClaimed++
	}
	return sent > 0
}

// send writes m, or records in m why it was not written. It reports false, with m unfinished, if Abort or a write
// error has ended the Sender.
//
//go:nosplit
//go:norace
func (s *Sender) send(m *Message) bool {
	for !s.isAborted() {
		if s.MaxLate > 0 && m.Written == 0 {
			full := s.out.blocks && !s.out.awaitWritable(false)
			if s.now()-m.Due > s.MaxLate {
				m.Outcome = Expired
				return true
			}
			if full {
				continue
			}
		}
		n, errno := s.out.write(m.data[m.Written:], &m.to)
		m.Written += int32(n)
		switch {
		case errno == 0 && int(m.Written) == len(m.data):
			m.Late = s.now() - m.Due
			return true
		case errno == 0 || errno == syscall.EAGAIN || errno == syscall.EINTR:
			s.out.awaitWritable(n == 0)
		case s.isAborted(): // Abort caused the error
		case !s.out.Datagrams || endsDatagrams(errno):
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

// endsDatagrams reports whether errno means that a datagram socket can send nothing more.
//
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
