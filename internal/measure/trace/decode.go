package trace

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	recordMmap   = 1            // PERF_RECORD_MMAP
	recordComm   = 3            // PERF_RECORD_COMM
	recordExit   = 4            // PERF_RECORD_EXIT
	recordFork   = 7            // PERF_RECORD_FORK
	recordSample = 9            // PERF_RECORD_SAMPLE
	recordSwitch = 15           // PERF_RECORD_SWITCH_CPU_WIDE
	switchOut    = 1 << 13      // PERF_RECORD_MISC_SWITCH_OUT
	commExec     = 1 << 13      // PERF_RECORD_MISC_COMM_EXEC
	firstMarker  = 1<<64 - 4095 // PERF_CONTEXT_MAX: call chain entries from this value up are markers, not addresses
	maxNames     = 2048         // the maximum number of entries in each of the decoder's caches
)

// A source is a tracepoint that is open on one CPU.
type source struct {
	tracepoint
	id     uint64  // the perf event's ID, with which each of its records starts
	layout []field // the position of each of tracepoint.fields in the payload
}

// A field is the position of a value in a tracepoint's payload, in bytes.
type field struct{ offset, size int }

// softirqs holds the name of each softirq, indexed by its vector number.
var softirqs = []string{"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"}

// A decoder turns the binary records of a perf ring buffer into [Event] values.
type decoder struct {
	names  map[string]string // interned names of tasks and handlers
	timers map[string]bool   // the cached results of isTimer, by handler name
	frames []uint64          // the memory that all Event.Stack slices point into
}

// recordSize returns the size in bytes of the record that b starts with, from its perf_event_header.
func recordSize(b []byte) int { return int(binary.NativeEndian.Uint16(b[6:])) }

// startsWithRecord reports whether b starts with a whole record.
func startsWithRecord(b []byte) bool { return len(b) >= wordSize && recordSize(b) <= len(b) }

// A cursor reads a record from front to back. Past the end it returns zeros, and sets truncated.
type cursor struct {
	rest      []byte
	truncated bool
}

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.rest)) {
		c.truncated = true
		return nil
	}
	b := c.rest[:size]
	c.rest = c.rest[size:]
	return b
}

func (c *cursor) number(size uint64) uint64 { return number(c.take(size)) }

// number decodes b as an unsigned integer of 1, 4 or 8 bytes. It returns 0 for any other length.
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

// peek returns the source and the time of record, without decoding the rest. It reports false for a malformed record, and for a kind
// of record that takt did not request, such as PERF_RECORD_LOST or PERF_RECORD_THROTTLE.
func (g *ring) peek(record []byte) (s *source, time int64, ok bool) {
	const minSize = 3 * wordSize // the header, the source's ID and the time
	if len(record) < minSize || len(record)%wordSize != 0 {
		return nil, 0, false
	}
	timeOffset := 2 * wordSize
	switch kind := binary.NativeEndian.Uint32(record); {
	case kind == recordSample:
		s = g.source(binary.NativeEndian.Uint64(record[wordSize:]))
		if s != nil && s.hasThread() {
			timeOffset += wordSize
		}
	case g.allThreads && len(record) > minSize:
		s = taskSource(kind, binary.NativeEndian.Uint16(record[4:]))
		timeOffset = len(record) - 2*wordSize // such a record ends with the time and the ID
	}
	if s == nil || timeOffset+wordSize > len(record) {
		return nil, 0, false
	}
	return s, int64(binary.NativeEndian.Uint64(record[timeOffset:])), true
}

// taskSource returns the source for a side-band record, one that perf writes about tasks without a tracepoint, or nil if the type of
// record is unexpected. kind and misc are the type and misc fields of the record's header.
func taskSource(kind uint32, misc uint16) *source {
	switch {
	case kind == recordSwitch && misc&switchOut == 0:
		return switchIns
	case kind == recordMmap:
		return mappings
	case kind == recordFork:
		return forks
	case kind == recordComm && misc&commExec != 0:
		return execs
	case kind == recordSwitch, kind == recordComm, kind == recordExit:
		return ignoredRecords
	}
	return nil
}

// decode fills e from record, which comes from the source s in the ring g, and which peek has accepted. It reports false if the rest
// of the record is malformed.
func (d *decoder) decode(g *ring, s *source, record []byte, e *Event) bool {
	c := cursor{rest: record[2*wordSize:]} // past the header and the source's ID
	e.Kind = s.kind
	e.EntryKind = s.of
	e.Name = s.label
	e.NoExit = s.noExit
	var thread int32
	e.Timer = s.edge
	var process int32
	if s.hasThread() {
		process = max(0, int32(c.number(4))) // −1 once the task has been reaped
		thread = int32(c.number(4))
	}
	e.Current.PID = process
	e.Time = int64(c.number(8))
	if s.kind == Tick {
		e.Next.PID = process
		e.Activity = activityOf(s.activities, &c)
	}
	if s.stack {
		d.stack(&c, e)
	}
	if len(s.layout) > 0 && !d.payload(s, c.take(c.number(4)), e) {
		return false
	}
	if s.site {
		e.Site, _, e.SyscallArg = userRegisters.read(&c)
	}
	if c.truncated || len(c.rest) > 0 {
		return false
	}
	if e.Kind == Switch && thread == g.localTID {
		g.globalTID = e.Current.TID
	}
	return true
}

// source returns the source of g that has the perf event ID id, or nil.
func (g *ring) source(id uint64) *source {
	for i := range g.sources {
		if g.sources[i].id == id {
			return &g.sources[i]
		}
	}
	return nil
}

// stack reads the call chain at c into e.Stack.
func (d *decoder) stack(c *cursor, e *Event) {
	if d.frames == nil {
		d.frames = make([]uint64, 0, maxFrames)
	}
	start := len(d.frames)
	count := c.number(8)
	if count > uint64(maxFrames-start) { // there is no room, so the event is kept without its stack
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

func (p payload) hasAllFields() bool {
	return !slices.ContainsFunc(p.layout, func(f field) bool { return f.offset+f.size > len(p.raw) })
}

func (p payload) bytes(i int) []byte {
	f := p.layout[i]
	return p.raw[f.offset : f.offset+f.size]
}

func (p payload) number(i int) uint64 { return number(p.bytes(i)) }

// payload reads the tracepoint's own fields from raw into e. It reports false if raw is malformed.
func (d *decoder) payload(s *source, raw []byte, e *Event) bool {
	p := payload{s, raw}
	if !p.hasAllFields() {
		return false
	}
	last := min(len(s.fields), len(s.layout)) - 1
	if last >= 0 && s.fields[last] == flagsField && s.kind != Wake {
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
	case Boost:
		e.Next.TID = int32(p.number(0))
		e.Next.Priority = int32(p.number(1))
	case Wake, Tick:
		e.Next.TID = int32(p.number(0))
		e.InInterrupt = last > 0 && p.number(last)&(inHardIRQ|inSoftirq) != 0
	case IRQEnter:
		if s.label != "" { // an x86 vector has a fixed label, and its payload has no handler name
			break
		}
		name, ok := dataLoc(raw, p.bytes(0))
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

// dataLoc returns the part of raw that a __data_loc field points to. location has a length in its upper 16 bits and an offset in its lower.
func dataLoc(raw, location []byte) ([]byte, bool) {
	c := cursor{rest: raw}
	c.take(number(location) & 0xffff)
	b := c.take(number(location) >> 16)
	return b, !c.truncated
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

// name returns the C string in b, without allocating if the string is in the cache.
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

// isTimer reports whether handler is the name of the interrupt handler for a CPU's local timer.
func (d *decoder) isTimer(handler string) bool {
	timer, known := d.timers[handler]
	if !known {
		if d.timers == nil || len(d.timers) >= maxNames {
			d.timers = map[string]bool{}
		}
		timer = timerHandler.MatchString(handler)
		d.timers[handler] = timer
	}
	return timer
}

// reschedOf returns the need_resched bit of flags, a record's common_flags field.
func reschedOf(flags uint64) Resched {
	const needResched = 0x04 // TRACE_FLAG_NEED_RESCHED
	if flags&needResched != 0 {
		return ReschedDue
	}
	return ReschedNotDue
}

// stateOf converts bits, the prev_state of a switch, in which each bit stands for a letter that ps shows.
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
