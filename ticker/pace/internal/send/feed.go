package send

import (
	"net/netip"
	"sync/atomic"
	"syscall"
)

// This file is the side of a Sender that ordinary goroutines use, one at a time.

// An Outcome is what became of a message.
type Outcome uint8

// The outcomes.
const (
	Sent    Outcome = iota
	Expired         // it was later than MaxLate
	Failed          // the kernel refused this datagram; others may still go
)

// Who has a message. The thread and Withdraw race to move it on from queued.
const (
	queued uint32 = iota
	claimed
	withdrawn
)

const (
	// withdrawal, added to a slot's number in the inbox, asks the thread to give the slot back.
	withdrawal = 1 << 31
	// maxUnseen is how many messages may gather in the inbox of a sleeping thread.
	// Sorting that many takes some microseconds, and any more could delay a send.
	maxUnseen = 256
)

// A Message is one write, and its result.
type Message struct {
	Due, Late int64 // Late is when the write returned, less Due
	Errno     syscall.Errno
	Written   int32
	Bounces   uint8 // errors that earlier datagrams had left on the socket
	Outcome   Outcome

	at    int64 // Due, or its predecessor's time if that is later
	state uint32
	slot  uint32
	data  []byte
	to    address

	lane         *Lane
	older, newer *Message // its neighbours in the lane
}

// A Load is an amount of queued messages.
type Load struct{ Messages, Bytes int }

// A Lane is a sequence of messages that keep their order. The zero value is empty.
type Lane struct {
	Load
	oldest, newest *Message
}

// Span returns the times at which the lane's first and last messages go, or zeros if it has none.
func (l *Lane) Span() (first, last int64) {
	if l.Messages == 0 {
		return 0, 0
	}
	return l.oldest.at, l.newest.at
}

// feed is the state that the thread never touches.
type feed struct {
	load    Load
	free    []*Message
	made    int // slots that have been given a Message
	buffers buffers
}

// Load returns what is neither reaped nor withdrawn, in all lanes.
func (s *Sender) Load() Load { return s.feed.load }

// Push queues a copy of b at the end of a lane, if a slot is free.
func (s *Sender) Push(lane *Lane, due int64, b []byte, to netip.AddrPort) (bool, error) {
	address, err := s.port.address(to)
	if err != nil {
		return false, err
	}
	m := s.freeMessage()
	if m == nil {
		return false, nil
	}
	_, last := lane.Span()
	*m = Message{Due: due, at: max(due, last), slot: m.slot, data: s.feed.buffers.copyOf(b), to: address}
	s.feed.link(lane, m)
	s.inbox.put(m.slot)
	s.work.Open()
	awaited := atomic.LoadUint32(&s.awaited)
	if awaited != none && (m.at < s.slots[awaited].at || s.inbox.waiting() >= maxUnseen) {
		s.sleeper.Wake()
	}
	return true, nil
}

func (s *Sender) freeMessage() *Message {
	f := &s.feed
	if len(f.free) > 0 {
		m := f.free[len(f.free)-1]
		f.free = f.free[:len(f.free)-1]
		return m
	}
	if f.made == len(s.slots) {
		return nil
	}
	m := &Message{slot: uint32(f.made)}
	s.slots[f.made] = m
	f.made++
	return m
}

func (f *feed) link(lane *Lane, m *Message) {
	m.lane = lane
	m.older = lane.newest
	if m.older == nil {
		lane.oldest = m
	} else {
		m.older.newer = m
	}
	lane.newest = m
	lane.add(1, len(m.data))
	f.load.add(1, len(m.data))
}

// unlink takes m out of its lane, and frees its bytes.
func (f *feed) unlink(m *Message) {
	if m.older == nil {
		m.lane.oldest = m.newer
	} else {
		m.older.newer = m.newer
	}
	if m.newer == nil {
		m.lane.newest = m.older
	} else {
		m.newer.older = m.older
	}
	m.lane.add(-1, -len(m.data))
	f.load.add(-1, -len(m.data))
	f.buffers.release(m.data)
	m.lane = nil
	m.data = nil
}

func (l *Load) add(messages, bytes int) {
	l.Messages += messages
	l.Bytes += bytes
}

// Withdraw takes back the lane's messages that the thread has not begun to send, and returns how many.
// It starts with the newest, so that what does get sent has no gap.
func (s *Sender) Withdraw(lane *Lane) (n int) {
	for lane.newest != nil && atomic.CompareAndSwapUint32(&lane.newest.state, queued, withdrawn) {
		m := lane.newest
		s.feed.unlink(m)
		s.inbox.put(m.slot | withdrawal)
		n++
	}
	if n > 0 {
		s.work.Open()
		s.sleeper.Wake()
	}
	return n
}

// Reap hands over the messages that are done, and frees their room.
func (s *Sender) Reap(take func(*Message)) {
	for range s.outbox.waiting() {
		m := s.slots[s.outbox.take()]
		if m.lane != nil { // it was not withdrawn
			take(m)
			s.feed.unlink(m)
		}
		s.feed.free = append(s.feed.free, m)
	}
}

// Unfinished returns the message that was being sent when Run ended, or nil. Call it only after Run.
func (s *Sender) Unfinished() *Message {
	if s.next == s.claims {
		return nil
	}
	return s.slots[s.claimed[s.next]]
}

// ExpectRoom makes AwaitRoom end once so many messages are done and not reaped. Reap after it.
func (s *Sender) ExpectRoom(messages int) {
	atomic.StoreUint32(&s.wanted, uint32(messages))
	s.room.Shut()
}

// AwaitRoom waits for those messages, for a millisecond at most. It needs no lock.
func (s *Sender) AwaitRoom() { s.room.AwaitBriefly() }

// Finish says that no more will be pushed.
func (s *Sender) Finish() {
	atomic.StoreUint32(&s.finishing, 1)
	s.work.Open()
}

// Abort ends Run, even in the middle of a write.
func (s *Sender) Abort() {
	atomic.StoreUint32(&s.aborted, 1)
	s.sleeper.Wake()
	s.Finish()
	s.port.cut(&s.sleeper)
}
