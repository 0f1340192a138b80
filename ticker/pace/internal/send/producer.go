package send

import (
	"net/netip"
	"sync/atomic"
	"syscall"
)

// This file is the producer's side of a Sender: the methods that ordinary goroutines call, one at a time. They pass messages to
// the Sender's thread through the inbox, and get them back through the outbox. A message's slot is its index in Sender.slots.

// An Outcome is what became of a message.
type Outcome uint8

// The outcomes.
const (
	Sent    Outcome = iota
	Expired         // the message was dropped, because it was later than MaxLate
	Failed          // the kernel refused this datagram; others may still go
)

// The states of a message. The thread and Withdraw race to change the state of a queued message.
const (
	queued    uint32 = iota // the message waits to be sent, and can still be withdrawn
	claimed                 // the thread is about to send the message, or has sent it
	withdrawn               // Withdraw has removed the message
)

const (
	// withdrawFlag, added to a slot's number in the inbox, asks the thread to return the slot unsent.
	withdrawFlag = 1 << 31
	// maxInboxWhileAsleep is how many messages may gather in the inbox before Push wakes a sleeping thread. The thread needs some
	// microseconds to add that many to its heap, and a larger number could delay a send.
	maxInboxWhileAsleep = 256
)

// A Message is one write, and its result.
type Message struct {
	Due     int64         // when the message should be written
	Late    int64         // when the write returned, minus Due
	Errno   syscall.Errno // the error that made the message fail or ended the Sender; otherwise 0
	Written int32         // how many bytes have been written
	Bounces uint8         // how many failed attempts to send it were attributed to an earlier datagram's ICMP error
	Outcome Outcome

	at    int64  // when to send the message: Due, or the at of its predecessor in list if that is later
	state uint32 // queued, claimed or withdrawn
	slot  uint32 // the message's index in Sender.slots
	data  []byte
	to    address

	list         *MessageList // the list that holds the message; nil once it is withdrawn or reaped
	older, newer *Message     // the message's neighbours in list
}

// A Backlog is a number of queued messages, and their total size.
type Backlog struct{ Messages, Bytes int }

// A MessageList holds the queued messages of one pace.Stream, which are sent in order. The zero value is empty.
type MessageList struct {
	Backlog
	oldest, newest *Message
}

// Span returns the times at which the list's first and last messages are to be sent, or zeros if the list is empty.
func (l *MessageList) Span() (first, last int64) {
	if l.Messages == 0 {
		return 0, 0
	}
	return l.oldest.at, l.newest.at
}

// producerState is the part of a Sender that the thread never touches.
type producerState struct {
	backlog   Backlog
	free      []*Message // reaped messages, whose slots can be used again
	allocated int        // how many slots have been given a Message
	buffers   bufferPool
}

// Backlog returns the number and size of the messages, in all lists, that are neither reaped nor withdrawn.
func (s *Sender) Backlog() Backlog { return s.producer.backlog }

// Push queues a copy of b at the end of list, to be sent at due to the address to, which may be the zero AddrPort. It reports
// false if no slot is free, and returns an error if the address does not suit the Output.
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

// allocMessage returns the Message of a free slot, or nil if every slot is in use.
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

// link appends m to list, and adds m to the backlogs.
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

// Withdraw removes the messages of list that the thread has not begun to send, and returns how many it removed. It starts with the
// newest, so that the messages that are still sent have no gap between them.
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

// ExpectRoom prepares for AwaitRoom, which then returns once the given number of messages are finished but not yet reaped.
// Call Reap after ExpectRoom.
func (s *Sender) ExpectRoom(messages int) {
	atomic.StoreUint32(&s.roomWanted, uint32(messages))
	s.room.Shut()
}

// AwaitRoom waits until the number of messages given to ExpectRoom are finished, or for a millisecond at most. Unlike the other
// methods of the producer, it needs no lock.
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
