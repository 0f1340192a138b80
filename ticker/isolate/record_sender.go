package isolate

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/internal/ending"
)

// settingsPeriod is how often the loop thread's policy, priority and CPU are read. A reading takes two system calls.
const settingsPeriod = 100 * time.Millisecond

// A label tells the parent which [source] a record is about: a [wrapper] outside any group, or a group.
type label struct {
	Number int64 // the source's number, counted from 0 in the order of creation
	Name   int32 // the index of the source's name; names are numbered in the order of their first use
	Group  bool  // the source is a group
}

// A record describes one call of a wrapped callback, or the end of a task. It passes through the shared memory, so it holds no
// pointers. Index, Missed, Due, Woke, Start, Late and Rate are copied from the call's ticker.Tick.
type record struct {
	Label            label
	Index, Missed    int64
	Due, Woke, Start rt.Time
	Late             time.Duration // with End, this is how long the task was overdue
	Work             time.Duration // how long the callback ran
	Rate             ticker.Rate
	Lost             int64          // how many of the source's call records have found the ring full so far
	Thread           sched.Settings // the settings of the loop's thread
	End              bool           // the record is the end of a task or group, not a call
	First            bool           // the parent has had no record of this wrapper yet
}

// A taskEnd is the final state of a task or a group that was still there when the job ended.
type taskEnd struct {
	Record   record // the End record
	InGroup  bool   // the record is about one task of a group
	Uncalled int64  // for a group: how many of its wrappers were never called
	Shared   bool   // for a group: one of its wrappers served two tasks at once
}

// A recordSender runs in the job. It makes a record of each wrapped call and of each task's end, and sends it to the
// parent's recordReceiver. It keeps no state for a task that has ended.
type recordSender struct {
	calls    *ring[record]
	notifier notifier
	loop     *ticker.Loop
	announce func(l label, name string)  // tells the parent the name of a new source
	deliver  func(*record, ticker.Clock) // passes a record to the parent without the ring
	virtual  bool                        // the loop's clock is virtual, so records go through deliver

	mutex       sync.Mutex
	sourceCount int64            // how many wrappers and groups have been made
	names       map[string]int32 // the number of each name
	groups      map[string]*Group

	// The loop's thread alone uses these. A wrapper is live from its first call until its End record has been sent.
	live     *wrapper       // the newest live wrapper, at the head of their linked list
	unsent   []*wrapper     // the live wrappers whose End record found the ring full
	settings sched.Settings // the latest reading of the thread's settings
	readAt   rt.Time        // when settings was last read
}

// A source is one unit for which the parent keeps statistics: a wrapper outside any group, or a whole group.
type source struct {
	label    label
	lost     atomic.Int64 // how many call records were dropped because the ring was full
	uncalled atomic.Int64 // how many of its wrappers have not been called
	shared   bool         // one of its wrappers has served two tasks at once
}

// A wrapper is the state of one callback from Child.Wrap or Group.Wrap.
type wrapper struct {
	source       *source
	listener     ending.Listener // calls recordEnd when the wrapper's task ends
	called       bool            // the wrapper has been called at least once
	reported     bool            // the parent has had a record of the wrapper
	listening    bool            // listener is registered with handle
	isUnsent     bool            // the wrapper is in recordSender.unsent
	handle       *ticker.Handle  // the task that calls the wrapper; nil until a loop calls it
	due          rt.Time         // the Tick.Due of the latest call
	rate         ticker.Rate     // the Tick.Rate of the latest call
	newer, older *wrapper        // the neighbours in the list recordSender.live
}

func newRecordSender(calls *ring[record], env jobEnv) *recordSender {
	_, onKernelClock := kernelClock(env.loop.Clock)
	return &recordSender{
		calls: calls, notifier: env.notifiers.calls, loop: env.loop, announce: env.announce, deliver: env.deliver,
		virtual: !onKernelClock, settings: sched.Unread(), names: map[string]int32{}, groups: map[string]*Group{},
	}
}

// newSource makes a source, and announces it to the parent. The caller holds t.mutex.
func (t *recordSender) newSource(name string, group bool) *source {
	if _, ok := t.names[name]; !ok {
		t.names[name] = int32(len(t.names))
	}
	s := &source{label: label{Number: t.sourceCount, Name: t.names[name], Group: group}}
	t.sourceCount++
	t.announce(s.label, name)
	return s
}

// wrap returns a callback that calls do, and records each call under the source s.
func (t *recordSender) wrap(s *source, do func(ticker.Tick) error) func(ticker.Tick) error {
	w := &wrapper{source: s}
	w.listener.Ended = func() { t.recordEnd(w) }
	s.uncalled.Add(1)
	return func(tick ticker.Tick) error {
		defer t.recordCall(w, &tick) // also after a panic
		return do(tick)
	}
}

// recordCall sends the record of w's call with tick, which has just ended. If the ring is full, it counts the call as lost.
func (t *recordSender) recordCall(w *wrapper, tick *ticker.Tick) {
	work := t.loop.Now().Sub(tick.Start)
	t.track(w, tick)
	if !t.virtual && tick.Start.Sub(t.readAt).Abs() >= settingsPeriod {
		t.readAt = tick.Start
		t.settings.ReadPolicy()
		t.settings.ReadPin()
	}
	r := record{
		Label: w.source.label, Index: tick.Index, Missed: tick.Missed, Due: tick.Due, Woke: tick.Woke, Start: tick.Start,
		Late: tick.Late, Work: work, Rate: tick.Rate, Lost: w.source.lost.Load(), Thread: t.settings, First: !w.reported,
	}
	if t.send(r, tick.Handle) {
		w.reported = true
		t.resendEnd()
	} else {
		w.source.lost.Add(1)
	}
}

// resendEnd tries again to send one End record that did not fit into the ring. It drops that record if the wrapper has
// been called again since then.
func (t *recordSender) resendEnd() {
	last := len(t.unsent) - 1
	if last < 0 {
		return
	}
	w := t.unsent[last]
	t.unsent[last] = nil
	t.unsent = t.unsent[:last]
	w.isUnsent = false
	if !w.listening && t.isLive(w) {
		t.recordEnd(w)
	}
}

// track marks w as called with tick, and listens for the end of its task.
func (t *recordSender) track(w *wrapper, tick *ticker.Tick) {
	if !w.called {
		w.called = true
		w.source.uncalled.Add(-1)
	}
	if !t.isLive(w) {
		t.link(w)
	}
	switch {
	case w.listening && tick.Handle != w.handle:
		w.source.shared = true
		return
	case !w.listening && tick.Handle != nil:
		w.listening = true
		w.handle = tick.Handle
		ending.Listen(tick.Handle, &w.listener)
	}
	w.due = tick.Due
	w.rate = tick.Rate
}

func (t *recordSender) isLive(w *wrapper) bool { return w.newer != nil || t.live == w }

func (t *recordSender) link(w *wrapper) {
	w.older = t.live
	if t.live != nil {
		t.live.newer = w
	}
	t.live = w
}

func (t *recordSender) unlink(w *wrapper) {
	if w.older != nil {
		w.older.newer = w.newer
	}
	if w.newer != nil {
		w.newer.older = w.older
	} else {
		t.live = w.older
	}
	w.newer = nil
	w.older = nil
}

// recordEnd tells the parent that w's task has ended. If the ring is full, it leaves w in t.unsent for resendEnd.
func (t *recordSender) recordEnd(w *wrapper) {
	w.listening = false
	r, needed := t.endOf(w)
	if !needed || t.send(r, nil) {
		w.reported = true
		t.unlink(w)
	} else if !w.isUnsent {
		w.isUnsent = true
		t.unsent = append(t.unsent, w)
	}
}

// endOf returns the End record of w. needed is false if w belongs to a group and leaves no deadline unserved.
func (t *recordSender) endOf(w *wrapper) (r record, needed bool) {
	r = record{
		End: true, Label: w.source.label, Due: w.due, Rate: w.rate,
		Lost: w.source.lost.Load(), Thread: t.settings, First: !w.reported,
	}
	if w.handle != nil {
		r.Late = w.handle.Overdue()
	}
	return r, !r.Label.Group || r.Late > 0
}

// send passes r to the parent, and returns false if the ring is full. h is the task's handle, and may be nil.
func (t *recordSender) send(r record, h *ticker.Handle) bool {
	if t.virtual {
		t.sendNow(r, h)
		return true
	}
	defer t.notifier.notify()
	return t.calls.push(&r)
}

// sendNow passes r straight to the Recorder. Virtual time stands still until the Recorder has the record, so the Recorder's
// statistics are the same in every run. r is passed by value, so that the caller's record does not escape to the heap.
func (t *recordSender) sendNow(r record, h *ticker.Handle) {
	clock := t.loop.Clock
	if h != nil {
		clock = h.Clock()
	}
	t.deliver(&r, clock)
}

// end returns the final state of each task that is still live, and then of each group. Call it once the loop has ended.
func (t *recordSender) end() (ends []taskEnd) {
	for w := t.live; w != nil; w = w.older {
		if r, ok := t.endOf(w); ok {
			ends = append(ends, taskEnd{Record: r, InGroup: r.Label.Group})
		}
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, g := range t.groups {
		s := g.source
		r := record{End: true, Label: s.label, Lost: s.lost.Load(), Thread: t.settings}
		ends = append(ends, taskEnd{Record: r, Uncalled: s.uncalled.Load(), Shared: s.shared})
	}
	return ends
}
