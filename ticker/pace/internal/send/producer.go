package send

import (
	"net/netip"
	"sync/atomic"
	"syscall"
)

// This file is the producer's side of a Sender: the methods that ordinary goroutines call, one at a time.

// An Outcome is what became of a message.
type Outcome uint8

// The outcomes.
const (
	Sent    Outcome = iota
	Expired         // it was later than MaxLate
	Failed          // the kernel refused this datagram; others may still go
)

// The states of a message. The thread and Withdraw race to change the state of a queued message.
const (
	queued uint32 = iota
	claimed
	withdrawn
)

const (
	// withdrawFlag, added to a slot's number in the inbox, asks the thread to return the slot unsent.
	withdrawFlag = 1 << 31
	// maxInboxWhileAsleep is how many messages may gather in the inbox of a sleeping thread. Adding them
	// to the heap takes some microseconds, and any more could delay a send.
	maxInboxWhileAsleep = 256
)

// A Message is one write, and its result.
type Message struct {
	Due, Late int64 // Late is when the write returned, minus Due
	Errno     syscall.Errno
	Written   int32
	Bounces   uint8 // errors that earlier datagrams had left on the socket
	Outcome   Outcome

	at    int64 // Due, or its predecessor's time if that is later
	state uint32
	slot  uint32
	data  []byte
	to    address

	list         *MessageList
	older, newer *Message // its neighbours in list
}

// A Backlog is an amount of queued messages.
type Backlog struct{ Messages, Bytes int }

// A MessageList is the queued messages of one stream, which keep their order. The zero value is empty.
type MessageList struct {
	Backlog
	oldest, newest *Message
}

// Span returns the times at which the list's first and last messages go, or zeros if it has none.
func (l *MessageList) Span() (first, last int64) {
	if l.Messages == 0 {
		return 0, 0
	}
	return l.oldest.at, l.newest.at
}

// producerState is the part of a Sender that the thread never touches.
type producerState struct {
	backlog   Backlog
	free      []*Message
	allocated int // slots that have been given a Message
	buffers   bufferPool
}

// Backlog returns the amount of messages, in all lists, that are neither reaped nor withdrawn.
func (s *Sender) Backlog() Backlog { return s.producer.backlog }

// Push queues a copy of b at the end of list. It reports false if no slot is free.
func (s *Sender) Push(list *MessageList, due int64, b []byte, to netip.AddrPort) (bool, error) {
	address, err := s.out.address(to)
	if err != nil {
		return false, err
	}
	m := s.allocMessage()
	if m == nil {
		return false, nil
	}
	_, last := list.Span()
	*m = Message{Due: due, at: max(due, last), slot: m.slot, data: s.producer.buffers.copyOf(b), to: address}
	s.producer.link(list, m)
	s.inbox.put(m.slot)
	s.work.Open()
	awaited := atomic.LoadUint32(&s.awaitedSlot)
	if awaited != none && (m.at < s.slots[awaited].at || s.inbox.len() >= maxInboxWhileAsleep) {
		s.sleeper.Wake()
	}
	return true, nil
}

func (s *Sender) allocMessage() *Message {
	p := &s.producer
	if len(p.free) > 0 {
		m := p.free[len(p.free)-1]
		p.free = p.free[:len(p.free)-1]
		return m
	}
	if p.allocated == len(s.slots) {
		return nil
	}
	m := &Message{slot: uint32(p.allocated)}
	s.slots[p.allocated] = m
	p.allocated++
	return m
}

func (p *producerState) link(list *MessageList, m *Message) {
	m.list = list
	m.older = list.newest
	if m.older == nil {
		list.oldest = m
	} else {
		m.older.newer = m
	}
	list.newest = m
	list.add(1, len(m.data))
	p.backlog.add(1, len(m.data))
}

// unlink takes m out of its list, and frees its bytes.
func (p *producerState) unlink(m *Message) {
	if m.older == nil {
		m.list.oldest = m.newer
	} else {
		m.older.newer = m.newer
	}
	if m.newer == nil {
		m.list.newest = m.older
	} else {
		m.newer.older = m.older
	}
	m.list.add(-1, -len(m.data))
	p.backlog.add(-1, -len(m.data))
	p.buffers.release(m.data)
	m.list = nil
	m.data = nil
}

func (b *Backlog) add(messages, bytes int) {
	b.Messages += messages
	b.Bytes += bytes
}

// Withdraw removes the messages of list that the thread has not begun to send, and returns how many.
// It starts with the newest, so that what does get sent has no gap.
func (s *Sender) Withdraw(list *MessageList) (n int) {
	for list.newest != nil && atomic.CompareAndSwapUint32(&list.newest.state, queued, withdrawn) {
		m := list.newest
		s.producer.unlink(m)
		s.inbox.put(m.slot | withdrawFlag)
		n++
	}
	if n > 0 {
		s.work.Open()
		s.sleeper.Wake()
	}
	return n
}

// Reap calls handle for each message that the thread has finished with, except withdrawn ones, and frees the slots and buffers.
func (s *Sender) Reap(handle func(*Message)) {
	for range s.outbox.len() {
		m := s.slots[s.outbox.take()]
		if m.list != nil { // it was not withdrawn
			handle(m)
			s.producer.unlink(m)
		}
		s.producer.free = append(s.producer.free, m)
	}
}

// Unfinished returns the message that was being sent when Run ended, or nil. Call it only after Run.
func (s *Sender) Unfinished() *Message {
	if s.nextClaimed == s.numClaimed {
		return nil
	}
	return s.slots[s.claimed[s.nextClaimed]]
}

// ExpectRoom makes AwaitRoom return once enough messages are finished but not yet reaped. The
// parameter messages says how many. Call Reap after ExpectRoom.
func (s *Sender) ExpectRoom(messages int) {
	atomic.StoreUint32(&s.roomWanted, uint32(messages))
	s.room.Shut()
}

// AwaitRoom waits for the messages that ExpectRoom asked for, for a millisecond at most. It needs no lock.
func (s *Sender) AwaitRoom() { s.room.AwaitBriefly() }

// Finish tells the thread that no more messages will be pushed.
func (s *Sender) Finish() {
	atomic.StoreUint32(&s.finishing, 1)
	s.work.Open()
}

// Abort ends Run, even in the middle of a write.
func (s *Sender) Abort() {
	atomic.StoreUint32(&s.aborted, 1)
	s.sleeper.Wake()
	s.Finish()
	s.out.abortWrites(&s.sleeper)
}
