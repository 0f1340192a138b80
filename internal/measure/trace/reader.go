package trace

import (
	"math"
	"slices"
)

const (
	usualEvents = 4096     // half a megabyte
	maxEvents   = 64 << 10 // what a storm of interrupts gives in a fifth of a second
	maxFrames   = 64 << 10 // 512 kB of stacks

	// handlerEvents before a span show every handler that is under way as it begins.
	handlerEvents = 16
)

// A reader holds the memory that all rings are decoded into.
type reader struct {
	decoder
	chunk  [chunkSize]byte
	events []Event
	wakes  []int64 // the times of the thread's wake-ups from other CPUs
}

// read does what Recorder.Read promises. Without context, the thread is known to have its CPU as each span begins.
func (r *reader) read(g *ring, wakeRings []*ring, spans []Span, context bool) (events []Event, since int64) {
	if r.events == nil {
		r.events = make([]Event, 0, usualEvents)
	}
	r.events = r.events[:0]
	r.frames = r.frames[:0]
	since = r.readRing(g, spans, context)
	slices.Reverse(r.events)
	sortByTime(r.events)
	if len(r.events) > 0 && len(wakeRings) > 0 {
		since = max(since, r.readWakes(wakeRings, g.self, r.events[0].Time))
		r.mergeWakes(g.self, spans)
	}
	fillTasks(r.events)
	matchExits(r.events)
	return r.events, since
}

func (r *reader) walk(g *ring) walk {
	return walk{ring: g, chunk: r.chunk[:], head: g.head(), oldest: math.MaxInt64}
}

// since returns the time from which a walk that could go no further has seen everything.
func (w *walk) since() int64 {
	if w.exhausted {
		return math.MinInt64
	}
	return w.oldest
}

// A lead is what is still needed from before a span.
type lead struct {
	events   int  // of any kind
	switches int  // two show who has the CPU, and whom the scheduler chose that over
	sleep    bool // the thread's own last switch
}

func (l lead) wants(kind Kind) bool {
	return l.events > 0 || (kind == Switch && (l.switches > 0 || l.sleep)) || (kind == Wake && l.sleep)
}

// take reports whether an event that the lead wants is needed.
func (l *lead) take(e *Event, self int32) (needed bool) {
	needed = l.events > 0 || e.Kind == Wake
	l.events = max(l.events-1, 0)
	if e.Kind != Switch {
		return needed
	}
	own := self != 0 && e.Current.TID == self
	needed = needed || own || l.switches > 0
	l.switches = max(l.switches-1, 0)
	l.sleep = l.sleep && !own
	return needed
}

// readRing decodes the spans and their leads, newest first. Between them it reads only each record's time.
func (r *reader) readRing(g *ring, spans []Span, context bool) (since int64) {
	w := r.walk(g)
	if len(spans) > 0 {
		w.offset = g.skipTo(w.head, spans[len(spans)-1].To)
	}
	var before lead
	for len(spans) > 0 || before != (lead{}) {
		since = w.oldest
		s, time, record, ok := w.next()
		if !ok {
			return w.since()
		}
		for len(spans) > 0 && time < spans[len(spans)-1].From {
			spans = spans[:len(spans)-1]
			if context {
				before = lead{events: handlerEvents, switches: 2, sleep: !g.everyone}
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
		if before.take(&e, g.self) || within {
			r.add(g, &e)
		}
	}
	return math.MinInt64
}

// add keeps an event, which is older than those before it.
func (r *reader) add(g *ring, e *Event) {
	if e.Kind == Wake && g.self != 0 && e.Next.TID != g.self {
		return
	}
	var later Event
	if len(r.events) > 0 {
		later = r.events[len(r.events)-1]
	}
	r.events = append(r.events, *e)
	if g.lean && e.Kind == Wake && later.Kind == Exit && later.Of == TimerEnter { // it shows that the timer's interrupt was under way
		r.events = append(r.events, Event{Time: e.Time, Kind: TimerEnter})
	}
}

// readWakes finds when other CPUs have woken a thread, from a time on.
func (r *reader) readWakes(rings []*ring, thread int32, from int64) (since int64) {
	r.wakes = r.wakes[:0]
	since = math.MinInt64
	for _, g := range rings {
		for w := r.walk(g); w.oldest >= from; {
			var e Event
			s, _, record, ok := w.next()
			if !ok || !r.decode(g, s, record, &e) {
				since = max(since, w.since())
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

// mergeWakes puts among the events each wake-up that lies in a span, or is the last before one.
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
	own := len(r.events)
	r.events = slices.Grow(r.events, len(needed))[:own+len(needed)]
	for to := len(r.events) - 1; len(needed) > 0; to-- {
		newest := needed[len(needed)-1]
		if own > 0 && r.events[own-1].Time >= newest {
			own--
			r.events[to] = r.events[own]
		} else {
			r.events[to] = Event{Time: newest, Kind: Wake, Next: Task{TID: thread}, Remote: true}
			needed = needed[:len(needed)-1]
		}
	}
}
