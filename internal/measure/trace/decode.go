package trace

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	recordSample = 9            // PERF_RECORD_SAMPLE
	recordSwitch = 15           // PERF_RECORD_SWITCH_CPU_WIDE
	switchOut    = 1 << 13      // PERF_RECORD_MISC_SWITCH_OUT
	firstMarker  = 1<<64 - 4095 // PERF_CONTEXT_MAX: from here up, a stack's entry is no address
	maxNames     = 2048         // names kept to save allocating them again
)

// A source is a tracepoint that is open on one CPU.
type source struct {
	tracepoint
	id     uint64  // what its records start with
	layout []field // of tracepoint.fields
}

// A field is a place in a tracepoint's payload, in bytes.
type field struct{ offset, size int }

// softirqs are the kinds of softirq, by number.
var softirqs = []string{"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"}

// A decoder turns records into events.
type decoder struct {
	names  map[string]string
	timers map[string]bool // whether each handler is a timer's
	frames []uint64
}

func recordSize(b []byte) int { return int(binary.NativeEndian.Uint16(b[6:])) }

func startsWithRecord(b []byte) bool { return len(b) >= wordSize && recordSize(b) <= len(b) }

// A cursor reads a record from front to back. Past the end it gives zeros, and sets short.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.rest)) {
		c.short = true
		return nil
	}
	b := c.rest[:size]
	c.rest = c.rest[size:]
	return b
}

func (c *cursor) number(size uint64) uint64 { return number(c.take(size)) }

func number(b []byte) uint64 {
	switch len(b) {
	case 1:
		return uint64(b[0])
	case 4:
		return uint64(binary.NativeEndian.Uint32(b))
	case 8:
		return binary.NativeEndian.Uint64(b)
	}
	return 0
}

// peek returns a record's source and time. It fails for any record but a sample or a switch, so also for
// the kernel's notices of loss and throttling.
func (g *ring) peek(record []byte) (s *source, time int64, ok bool) {
	const leastSize = 3 * wordSize // the header, the source's ID and the time
	if len(record) < leastSize || len(record)%wordSize != 0 {
		return nil, 0, false
	}
	at := 2 * wordSize // of the time
	switch kind := binary.NativeEndian.Uint32(record); {
	case kind == recordSample:
		s = g.source(binary.NativeEndian.Uint64(record[wordSize:]))
		if s != nil && s.hasThread() {
			at += wordSize
		}
	case kind == recordSwitch && g.everyone:
		s = arrivals
		if binary.NativeEndian.Uint16(record[4:])&switchOut != 0 {
			s = departures
		}
		at += wordSize
	}
	if s == nil || at+wordSize > len(record) {
		return nil, 0, false
	}
	return s, int64(binary.NativeEndian.Uint64(record[at:])), true
}

// decode fills e from a record that peek has accepted. It fails if the rest is not sound.
func (d *decoder) decode(g *ring, s *source, record []byte, e *Event) bool {
	c := cursor{rest: record[2*wordSize:]} // past the header and the source's ID
	e.Kind = s.kind
	e.Of = s.of
	e.Name = s.label
	e.Endless = s.endless
	var thread int32
	if s.kind == Switch {
		e.Current.PID = max(0, int32(c.number(4))) // −1 once the task has been reaped
		thread = int32(c.number(4))
	}
	e.Time = int64(c.number(8))
	if s.stack {
		d.stack(&c, e)
	}
	if len(s.layout) > 0 && !d.payload(s, c.take(c.number(4)), e) {
		return false
	}
	if c.short || len(c.rest) > 0 {
		return false
	}
	if e.Kind == Switch && thread == g.thread {
		g.self = e.Current.TID
	}
	return true
}

func (g *ring) source(id uint64) *source {
	for i := range g.sources {
		if g.sources[i].id == id {
			return &g.sources[i]
		}
	}
	return nil
}

func (d *decoder) stack(c *cursor, e *Event) {
	if d.frames == nil {
		d.frames = make([]uint64, 0, maxFrames)
	}
	start := len(d.frames)
	count := c.number(8)
	if count > uint64(maxFrames-start) { // the event is worth having without it
		c.take(min(count, maxFrames) * wordSize)
		return
	}
	for range count {
		address := c.number(8)
		if address < firstMarker {
			d.frames = append(d.frames, address)
		}
	}
	e.Stack = slices.Clip(d.frames[start:])
}

// A payload is a tracepoint's own part of a record. Its fields are numbered as tracepoint.fields lists them.
type payload struct {
	*source
	raw []byte
}

func (p payload) isWhole() bool {
	return !slices.ContainsFunc(p.layout, func(f field) bool { return f.offset+f.size > len(p.raw) })
}

func (p payload) bytes(i int) []byte {
	f := p.layout[i]
	return p.raw[f.offset : f.offset+f.size]
}

func (p payload) number(i int) uint64 { return number(p.bytes(i)) }

// payload reads the tracepoint's own fields.
func (d *decoder) payload(s *source, raw []byte, e *Event) bool {
	p := payload{s, raw}
	if !p.isWhole() {
		return false
	}
	last := len(s.fields) - 1
	if last >= 0 && s.fields[last] == flagsField {
		e.Resched = reschedOf(p.number(last))
	}
	switch s.kind {
	case Switch:
		d.task(&e.Current, p.bytes(0), p.bytes(1), p.bytes(2))
		d.task(&e.Next, p.bytes(3), p.bytes(4), p.bytes(5))
		e.State = stateOf(p.number(6))
	case Rename:
		e.Current.Name = d.name(p.bytes(0))
		e.Name = d.name(p.bytes(1))
	case Wake:
		e.Next.TID = int32(p.number(0))
	case IRQEnter:
		if s.label != "" { // a vector, and not a handler with a name
			break
		}
		name, ok := located(raw, p.bytes(0))
		if !ok {
			return false
		}
		e.Name = d.name(name)
		if d.isTimer(e.Name) {
			e.Kind = TimerEnter
			e.Name = ""
		}
	case SoftirqEnter:
		vector := p.number(0)
		if vector >= uint64(len(softirqs)) {
			return false
		}
		e.Name = softirqs[vector]
	case NMI:
		e.Length = int64(p.number(0))
	default:
	}
	return true
}

// located follows a __data_loc field, which has a length in its upper 16 bits and an offset in its lower.
func located(raw, location []byte) ([]byte, bool) {
	c := cursor{rest: raw}
	c.take(number(location) & 0xffff)
	b := c.take(number(location) >> 16)
	return b, !c.short
}

func (d *decoder) task(t *Task, name, tid, priority []byte) {
	t.Name = d.name(name)
	t.TID = int32(number(tid))
	t.Priority = int32(number(priority))
}

// cString returns the text before the first NUL.
func cString(b []byte) []byte {
	text, _, _ := bytes.Cut(b, []byte{0})
	return text
}

// name returns a C string, without allocating if it was seen lately.
func (d *decoder) name(b []byte) string {
	b = cString(b)
	if name, ok := d.names[string(b)]; ok {
		return name
	}
	if d.names == nil || len(d.names) >= maxNames {
		d.names = map[string]string{}
	}
	name := string(b)
	d.names[name] = name
	return name
}

func (d *decoder) isTimer(handler string) bool {
	is, known := d.timers[handler]
	if !known {
		if d.timers == nil || len(d.timers) >= maxNames {
			d.timers = map[string]bool{}
		}
		is = timerHandler.MatchString(handler)
		d.timers[handler] = is
	}
	return is
}

func reschedOf(flags uint64) Resched {
	const needResched = 0x04 // TRACE_FLAG_NEED_RESCHED
	if flags&needResched != 0 {
		return ReschedDue
	}
	return ReschedNotDue
}

// stateOf reads prev_state, whose bits stand for the letters that ps shows.
func stateOf(bits uint64) State {
	const (
		sleeping = 0x01 | 0x40 | 0x80 // S, P, I
		blocked  = 0x02               // D
		stopped  = 0x04 | 0x08        // T, t
		dead     = 0x10 | 0x20        // X, Z
	)
	switch {
	case bits&dead != 0:
		return Dead
	case bits&stopped != 0:
		return Stopped
	case bits&blocked != 0:
		return Blocked
	case bits&sleeping != 0:
		return Sleeping
	}
	return Runnable
}
