package trace

import (
	"math"
	"slices"
)

const (
	initialEvents = 4096     // the initial capacity of reader.events: half a megabyte
	maxEvents     = 64 << 10 // the maximum events in one read: what an interrupt storm produces in a fifth of a second
	maxFrames     = 64 << 10 // the maximum stack frames in one read: 512 kB

	// handlerEvents is how many events before a span are enough to show every handler that is under way as the span begins.
	handlerEvents = 16
)

// A reader decodes chosen time spans of a ring into events, for [Recorder.Read]. All rings share one reader and its memory.
type reader struct {
	decoder
	chunk  [chunkSize]byte
	events []Event
	wakes  []int64 // the times at which other CPUs woke the sampling thread
}

// read implements Recorder.Read. g is the perf ring buffer of the sampling thread's CPU. wakeRings are the rings in which CPUs record
// waking a thread on another CPU. If withContext is false, the thread is known to have its CPU as each span begins, so the events before
// the spans are not needed.
//
// The events are complete from the time since on; older events were overwritten or did not fit. since is math.MinInt64 if none is missing.
func (r *reader) read(g *ring, wakeRings []*ring, spans []Span, withContext bool) (events []Event, since int64) {
	if r.events == nil {
		r.events = make([]Event, 0, initialEvents)
	}
	r.events = r.events[:0]
	r.frames = r.frames[:0]
	since = r.readRing(g, spans, withContext)
	slices.Reverse(r.events)
	sortByTime(r.events)
	if len(r.events) > 0 && len(wakeRings) > 0 {
		since = max(since, r.readWakes(wakeRings, g.globalTID, r.events[0].Time))
		r.mergeWakes(g.globalTID, spans)
	}
	FillTasks(r.events)
	matchExits(r.events)
	return r.events, since
}

func (r *reader) iterate(g *ring) iterator {
	return iterator{ring: g, chunk: r.chunk[:], head: g.head(), oldest: math.MaxInt64}
}

// completeSince returns the time from which the stopped iterator has seen every record, or math.MinInt64 if no record was lost.
func (iter *iterator) completeSince() int64 {
	if iter.exhausted {
		return math.MinInt64
	}
	return iter.oldest
}

// A spanContext counts down the events that must still be read from before a span, to reconstruct the state of the CPU at the span's start.
// The ring is read backwards, so these events, the span's context, are read after the span. The zero value needs no more events.
type spanContext struct {
	events        int  // events of any kind still needed
	switches      int  // switches still needed; two show which task has the CPU, and which task it replaced
	samplerSwitch bool // the sampling thread's last switch off the CPU is still needed
}

// wants reports whether an event of the given kind may still be needed, and so is worth decoding.
func (c spanContext) wants(kind Kind) bool {
	return c.events > 0 || (kind == Switch && (c.switches > 0 || c.samplerSwitch)) || (kind == Wake && c.samplerSwitch)
}

// consume counts e towards the context, and reports whether e is needed. samplerTID is the TID of the sampling thread, or 0 if
// unknown.
func (c *spanContext) consume(e *Event, samplerTID int32) (needed bool) {
	needed = c.events > 0 || e.Kind == Wake
	c.events = max(c.events-1, 0)
	if e.Kind != Switch {
		return needed
	}
	isSampler := samplerTID != 0 && e.Current.TID == samplerTID
	needed = needed || isSampler || c.switches > 0
	c.switches = max(c.switches-1, 0)
	c.samplerSwitch = c.samplerSwitch && !isSampler
	return needed
}

// readRing decodes the events of the ring g that lie in spans or in their contexts, newest first, into r.events. Of the other records, it
// reads only the time. since is as in read.
func (r *reader) readRing(g *ring, spans []Span, withContext bool) (since int64) {
	iter := r.iterate(g)
	var before spanContext
	spansAtLastSkip := 0 // len(spans) at the last skipTo, so that there is one skip for each span
	for len(spans) > 0 || before != (spanContext{}) {
		if before == (spanContext{}) && len(spans) != spansAtLastSkip {
			spansAtLastSkip = len(spans)
			iter.skipTo(spans[len(spans)-1].To)
		}
		since = iter.oldest
		s, time, record, ok := iter.next()
		if !ok {
			return iter.completeSince()
		}
		for len(spans) > 0 && time < spans[len(spans)-1].From {
			spans = spans[:len(spans)-1]
			if withContext {
				before = spanContext{events: handlerEvents, switches: 2, samplerSwitch: !g.allThreads}
			}
		}
		within := len(spans) > 0 && time <= spans[len(spans)-1].To
		if s.kind == 0 || (!within && !before.wants(s.kind)) {
			continue
		}
		var e Event
		if len(r.events) >= maxEvents || !r.decode(g, s, record, &e) {
			return since
		}
		if before.consume(&e, g.globalTID) || within {
			r.add(g, &e)
		}
	}
	return math.MinInt64
}

// add appends e, which is older than the events so far, to r.events. It drops a wake-up of any thread but g's sampling thread, if
// that thread's TID is known.
func (r *reader) add(g *ring, e *Event) {
	if e.Kind == Wake && g.globalTID != 0 && e.Next.TID != g.globalTID {
		return
	}
	var later Event
	if len(r.events) > 0 {
		later = r.events[len(r.events)-1]
	}
	r.events = append(r.events, *e)
	// A wake-up just before the timer's exit shows that the timer interrupt was in progress, so add the entry that was not recorded.
	if g.noTimerEntries && e.Kind == Wake && later.Kind == Exit && later.EntryKind == TimerEnter {
		r.events = append(r.events, Event{Time: e.Time, Kind: TimerEnter})
	}
}

// readWakes sets r.wakes to the times, at or after from, at which other CPUs woke the thread whose TID is thread. The list is complete from
// the time since on.
func (r *reader) readWakes(rings []*ring, thread int32, from int64) (since int64) {
	r.wakes = r.wakes[:0]
	since = math.MinInt64
	for _, g := range rings {
		for iter := r.iterate(g); iter.oldest >= from; {
			var e Event
			s, _, record, ok := iter.next()
			if !ok || !r.decode(g, s, record, &e) {
				since = max(since, iter.completeSince())
				break
			}
			if e.Next.TID == thread && e.Time >= from {
				r.wakes = append(r.wakes, e.Time)
			}
		}
	}
	slices.Sort(r.wakes)
	return since
}

// mergeWakes inserts into r.events a Wake of thread for each time in r.wakes that lies in a span, or is the last wake-up before a span.
func (r *reader) mergeWakes(thread int32, spans []Span) {
	needed := r.wakes[:0]
	for i, time := range r.wakes {
		for len(spans) > 0 && spans[0].To < time {
			spans = spans[1:]
		}
		if len(spans) > 0 && (i+1 == len(r.wakes) || r.wakes[i+1] >= spans[0].From) {
			needed = append(needed, time)
		}
	}
	unmerged := len(r.events)
	r.events = slices.Grow(r.events, len(needed))[:unmerged+len(needed)]
	for to := len(r.events) - 1; len(needed) > 0; to-- {
		newest := needed[len(needed)-1]
		if unmerged > 0 && r.events[unmerged-1].Time >= newest {
			unmerged--
			r.events[to] = r.events[unmerged]
		} else {
			r.events[to] = Event{Time: newest, Kind: Wake, Next: Task{TID: thread}, Remote: true}
			needed = needed[:len(needed)-1]
		}
	}
}
