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
	// maxSpan is how far apart the times of one batch can be. Go's own timers are no finer in an idle program.
	maxSpan = time.Millisecond
)

// A timerSet holds all the Timers that are set, except those in a testing/synctest bubble.
type timerSet struct {
	mu        sync.Mutex // guards the other fields, and every batch
	count     int        // how many Timers are set
	justFired int        // members of the last batch that are yet to be set again; they count towards batchThreshold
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

// A batch holds the Timers that are due in one span. They fire together at the latest of their times, so those that are
// due at the same instant are still precise. A Go timer and a wake-up for each Timer would cost several times the CPU.
type batch struct {
	span    span
	due     int64
	members []*Timer
	closed  bool
	timer   *time.Timer
	alarm   alarm
}

// memberPool recycles the member slices of batches that have fired, which can be long.
var memberPool sync.Pool

// set makes t fire at due, which is d from now. It reports whether t joined a batch.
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

// closeBatch closes b, and returns its members.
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

func (ts *timerSet) fire(b *batch) {
	ts.mu.Lock()
	members := ts.closeBatch(b)
	ts.justFired = len(members)
	ts.mu.Unlock()
	// Sorting by address, which roughly sorts the goroutines by address too, halves the cache misses of a large batch.
	slices.SortFunc(members, func(a, b *Timer) int { return cmp.Compare(uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(b))) })
	// Leave out the Timers that Wake has ended. With no atomic write in this pass, the CPU overlaps the cache misses that
	// the next pass would take one by one. With 100,000 Timers that saves nearly a tenth of the CPU time.
	members = slices.DeleteFunc(members, func(t *Timer) bool { return len(t.batchChan) > 0 && t.batch.Load() != b })
	for _, t := range members {
		if t.batch.CompareAndSwap(b, nil) {
			t.fire()
		}
	}
	clear(members)
	memberPool.Put(new(members[:0]))
}
