package wait

import (
	"cmp"
	"slices"
	"sync"
	"time"
	"unsafe"
)

const (
	// batchThreshold is how many Timers can be set before further ones are batched.
	batchThreshold = 32
	// maxSpan is how far apart the deadlines in one batch can be. Go's own timers are no more precise in an idle program.
	maxSpan = time.Millisecond
)

// A timerSet holds every [Timer] that is set, except those in a testing/synctest bubble. It gives each Timer
// an [alarm] of its own or, when many are set, puts the Timer in a [batch].
type timerSet struct {
	mu    sync.Mutex // guards the other fields, and every batch
	count int        // how many Timers are set
	// justFired estimates how many members of the last batch to fire are yet to be set again. They count towards batchThreshold.
	justFired int
	alarms    alarmSet
	batches   map[span]*batch
}

var activeTimers = timerSet{batches: map[span]*batch{}}

// A span is an interval of time. Its length is maxSpan divided by a power of two, and it starts at a multiple of its length.
type span struct{ start, length int64 }

// spanOf returns the longest span that holds due and is no longer than slack. A span is at least a nanosecond long.
func spanOf(due int64, slack time.Duration) span {
	length := int64(maxSpan)
	for length > max(int64(slack), 1) {
		length /= 2
	}
	return span{due - due%length, length}
}

// A batch holds the Timers that are due in one span. They fire together at the latest of their deadlines, so Timers that are due at
// the same instant are still precise. A Go timer and a wake-up for each Timer would cost several times the CPU time.
type batch struct {
	span    span
	due     int64 // when the batch fires: the latest deadline of any Timer that has joined it
	members []*Timer
	closed  bool // the batch has fired or lost its last member, and is no longer in the timerSet
	timer   *time.Timer
	alarm   alarm
}

// memberPool recycles the member slices of batches that have fired, which can be long.
var memberPool sync.Pool

// set makes t fire at due, which is d from now. It reports whether t joined a batch, in which t may fire up to slack late.
func (ts *timerSet) set(t *Timer, due int64, d, slack time.Duration) (batched bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.count++
	ts.justFired = max(ts.justFired-1, 0)
	if ts.count+ts.justFired <= batchThreshold {
		t.unbatched = true
		t.timer.Reset(d)
		ts.alarms.set(&t.alarm, d)
		return false
	}
	s := spanOf(due, slack)
	b := ts.batches[s]
	if b == nil {
		b = ts.newBatch(s)
	}
	if len(b.members) == 0 || due > b.due {
		b.due = due
		b.timer.Reset(d)
		ts.alarms.set(&b.alarm, d)
	}
	t.index = len(b.members)
	t.batch.Store(b)
	b.members = append(b.members, t)
	return true
}

func (ts *timerSet) newBatch(s span) *batch {
	b := &batch{span: s}
	if members, ok := memberPool.Get().(*[]*Timer); ok {
		b.members = *members
	}
	b.timer = time.AfterFunc(time.Hour, func() { ts.fire(b) })
	ts.batches[s] = b
	return b
}

// clear removes t from ts: it clears t's alarm, or takes t out of its batch.
func (ts *timerSet) clear(t *Timer) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.unbatched {
		t.unbatched = false
		ts.count--
		ts.alarms.clear(&t.alarm)
		return
	}
	b := t.batch.Swap(nil)
	if b == nil || b.closed {
		return
	}
	ts.count--
	last := len(b.members) - 1
	b.members[t.index] = b.members[last]
	b.members[t.index].index = t.index
	b.members[last] = nil
	b.members = b.members[:last]
	if last == 0 {
		ts.closeBatch(b)
	}
}

// closeBatch removes b from ts, stops its timer, and returns its members. It returns nil if b is closed already.
func (ts *timerSet) closeBatch(b *batch) (members []*Timer) {
	if b.closed {
		return nil
	}
	b.closed = true
	b.timer.Stop()
	ts.alarms.clear(&b.alarm)
	ts.count -= len(b.members)
	delete(ts.batches, b.span)
	members, b.members = b.members, nil
	return members
}

// fire closes b, and fires each Timer that is still in it.
func (ts *timerSet) fire(b *batch) {
	ts.mu.Lock()
	members := ts.closeBatch(b)
	ts.justFired = len(members)
	ts.mu.Unlock()
	// Sorting by address, which roughly sorts the goroutines by address too, halves the cache misses of a large batch.
	slices.SortFunc(members, func(a, b *Timer) int { return cmp.Compare(uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(b))) })
	// Drop the Timers that Wake has ended. This pass makes no atomic write, so the CPU overlaps its cache misses; the
	// loop below would wait for them one by one. With 100,000 Timers that saves nearly a tenth of the CPU time.
	members = slices.DeleteFunc(members, func(t *Timer) bool { return len(t.batchChan) > 0 && t.batch.Load() != b })
	for _, t := range members {
		if t.batch.CompareAndSwap(b, nil) {
			t.fire()
		}
	}
	clear(members)
	memberPool.Put(new(members[:0]))
}
