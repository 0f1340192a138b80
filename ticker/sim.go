package ticker

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/rt"
)

// simTimeout is how long, in real time, a SimClock stands still for a goroutine that is expected to call SleepUntil. It is longer
// than the scheduling delays of a busy test machine.
const simTimeout = 100 * time.Millisecond

// A SimClock is a simulated clock. Whenever all the goroutines that use it are asleep, it jumps to the earliest of their
// deadlines. So callbacks start exactly on time, and take no time unless they call [SimClock.Spend].
//
// Once a loop has been given a task, the clock stands still until that loop runs. So if several loops have tasks, run them
// concurrently. The clock also stands still during a callback. A callback may call Spend, but must not sleep on the clock.
//
// After a goroutine returns from SleepUntil, for example between two waits on a pacer, the clock stands still
// until that goroutine sleeps again. Since that may never happen, the clock goes on after 100 ms of real time.
// In a testing/synctest bubble that wait takes no time, and the result does not depend on the machine's load.
//
// Before the clock moves, it lets its loops serve the input of their watched descriptors. Once any
// descriptor is watched, the clock wakes loops one at a time, in the order in which they got their
// first task, so what the loops write to each other arrives in a fixed order.
type SimClock struct {
	now        atomic.Int64
	maxTime    atomic.Int64 // the clock does not advance past this, except in Spend
	stepped    bool         // the clock came from NewSteppedClock
	hasWatches atomic.Bool  // Watch has been called on one of the clock's loops

	mu        sync.Mutex
	allAsleep sync.Cond    // signalled when advance finds every member asleep
	members   []*simMember // the loops and the calls of SleepUntil, in the order in which they joined
	steps     int          // how many calls of Step are under way

	expected int         // how many goroutines are likely to call SleepUntil soon
	timeout  *time.Timer // ends the wait for those goroutines; nil unless the clock is standing still for them
}

// NewSimClock returns a clock that starts at start and runs as fast as it can.
func NewSimClock(start rt.Time) *SimClock {
	c := new(SimClock)
	c.allAsleep.L = &c.mu
	c.now.Store(int64(start))
	c.maxTime.Store(grid.Never)
	return c
}

// NewSteppedClock returns a clock that starts at start and moves only in Step and Spend.
func NewSteppedClock(start rt.Time) *SimClock {
	c := NewSimClock(start)
	c.stepped = true
	c.maxTime.Store(int64(start))
	return c
}

// Step advances a clock from [NewSteppedClock] by d. It returns once the clock's loops and pacers have made every call that is due
// by then, and are asleep or have ended. Start the loops and pacers first, on other goroutines. If a callback calls Spend, the
// clock can advance by more than d. Input that waits for a [Loop.Watch] is served first, even if d is 0.
func (c *SimClock) Step(d time.Duration) {
	if !c.stepped {
		panic("ticker: Step needs a clock from NewSteppedClock")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps++
	defer func() { c.steps-- }()
	maxTime := c.Now().Add(max(d, 0))
	c.awaitAllAsleep()
	c.maxTime.Store(int64(maxTime))
	c.advance()
	c.awaitAllAsleep()
}

// awaitAllAsleep blocks until every member is asleep, and no goroutine is expected. The caller holds c.mu.
func (c *SimClock) awaitAllAsleep() {
	c.advance()
	for c.expected > 0 || slices.ContainsFunc(c.members, func(m *simMember) bool { return !m.asleep }) {
		c.allAsleep.Wait()
	}
}

// Now returns the simulated time.
func (c *SimClock) Now() rt.Time { return rt.Time(c.now.Load()) }

// Spend moves the clock by d at once, as if the caller had worked that long.
// A negative d sets the clock back.
func (c *SimClock) Spend(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now.Store(int64(c.Now().Add(d)))
	for _, m := range c.members {
		if d < 0 && m.loop != nil {
			m.wakeIfAsleep()
		}
	}
	c.advance()
}

// SleepUntil returns when the clock reads t, or on receiving from wake.
func (c *SimClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	m := c.join(nil)
	m.sleep(t, wake)
	c.Expect()
	_ = m.Close()
}

// Expect makes the clock stand still for one more goroutine, as if that goroutine had just
// returned from SleepUntil. A new pacer calls it, so that pacers start together.
func (c *SimClock) Expect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expected++
}

// awaitExpected starts the timer that ends the wait for the expected goroutines after simTimeout. A call of SleepUntil stops the
// timer. The caller holds c.mu.
func (c *SimClock) awaitExpected() {
	nobodyWaits := len(c.members) == 0 && !c.stepped
	if nobodyWaits || c.timeout != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(simTimeout, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.timeout == timer {
			c.timeout = nil
			c.expected = 0
			c.advance()
		}
	})
	c.timeout = timer
}

// arrive records that a goroutine has called SleepUntil.
func (c *SimClock) arrive() {
	c.expected = max(c.expected-1, 0)
	if c.timeout != nil {
		c.timeout.Stop()
		c.timeout = nil
	}
}

// A simMember is one user of a SimClock: a loop, or a call of SleepUntil. The clock stands still while any member is awake. For a
// loop, the member is also its [waiter].
type simMember struct {
	clock  *SimClock
	loop   *Loop   // nil for a call of SleepUntil
	until  rt.Time // the deadline of the current sleep
	asleep bool
	woken  bool          // Wake was called, so the current or next sleep ends at once
	wakeup chan struct{} // receives a value when wakeIfAsleep ends a sleep
	poller virtualPoller // polls the loop's watched descriptors
}

// join returns the member for l, which is new unless l has joined before. With a nil l, it returns a new member
// for a call of SleepUntil.
func (c *SimClock) join(l *Loop) *simMember {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.members, func(m *simMember) bool { return m.loop == l })
	if l != nil && i >= 0 {
		return c.members[i]
	}
	if l == nil {
		c.arrive()
	}
	m := &simMember{clock: c, loop: l, wakeup: make(chan struct{}, 1)}
	if l == nil || l.state.Load() != ended {
		c.members = append(c.members, m)
	}
	return m
}

// advance moves the time to the earliest deadline if every member is asleep, and wakes the members that are
// due. The caller holds c.mu.
func (c *SimClock) advance() {
	next := rt.Time(c.maxTime.Load())
	hasWatches := c.hasWatches.Load()
	for _, m := range c.members {
		if !m.asleep {
			return
		}
		next = min(next, m.until)
	}
	if c.expected > 0 {
		c.awaitExpected()
		return
	}
	if hasWatches && c.wakeForInput() {
		return
	}
	if next > c.Now() && next != grid.Never {
		c.now.Store(int64(next))
	}
	for _, m := range c.members {
		if m.until <= min(c.Now(), rt.Time(c.maxTime.Load())) {
			m.wakeIfAsleep()
			if hasWatches && m.loop != nil {
				break // the other members are woken when this loop sleeps again
			}
		}
	}
	c.allAsleep.Broadcast()
}

// wakeForInput wakes the first loop that has input, and reports whether there is one. Every member must be asleep.
func (c *SimClock) wakeForInput() bool {
	if c.stepped && c.steps == 0 { // the test may be half way through its writes
		return false
	}
	for _, m := range c.members {
		if m.poller.poll() {
			m.wakeIfAsleep()
			return true
		}
	}
	return false
}

// awaitTurn makes a starting loop sleep on its waiter w until the clock wakes it, if any descriptor is watched. The calls that are
// due at the start then also run in the fixed order of the loops.
func (c *SimClock) awaitTurn(w waiter) {
	if c.hasWatches.Load() {
		w.Wait(min(c.Now(), rt.Time(c.maxTime.Load())))
	}
}

func (m *simMember) watching() bool { return len(m.poller.watched) > 0 }

// awaitInput is the sleep of a loop that has watches but no deadline. With no deadline to jump to, the clock may have stopped. So
// awaitInput makes the clock poll periodically for input from outside the simulation, until m is woken.
func (m *simMember) awaitInput() {
	idleSince := GoTimers.Now()
	for {
		now := GoTimers.Now()
		instant := nextPoll(now, idleSince)
		if instant == grid.Never {
			<-m.wakeup
			return
		}
		if !sleep((instant + 1).Sub(now), m.wakeup) { // 1 ns late, so that all writes at instant are done: see bubbleWaiter
			return
		}
		m.clock.mu.Lock()
		m.clock.advance()
		m.clock.mu.Unlock()
	}
}

func (m *simMember) wakeIfAsleep() {
	if m.asleep {
		m.asleep = false
		m.wakeup <- struct{}{}
	}
}

// sleep blocks until the clock reads t, m is woken, or wake receives a value.
func (m *simMember) sleep(t rt.Time, wake <-chan struct{}) {
	c := m.clock
	c.mu.Lock()
	switch {
	case m.woken:
	case len(c.members) == 1 && c.expected == 0 && t != grid.Never && !c.stepped && !m.watching(): // there is nothing to wait for
		c.now.Store(int64(max(t, c.Now())))
	default:
		m.asleep = true
		m.until = t
		onlyWatches := t == grid.Never && !c.stepped && m.watching()
		c.advance()
		c.mu.Unlock()
		if onlyWatches {
			m.awaitInput()
		} else {
			select {
			case <-m.wakeup:
			case <-wake:
			}
		}
		c.mu.Lock()
	}
	m.woken = false
	c.mu.Unlock()
}

func (m *simMember) Wait(due rt.Time) rt.Time {
	m.sleep(due, nil)
	return m.clock.Now()
}

func (m *simMember) Wake() {
	m.clock.mu.Lock()
	defer m.clock.mu.Unlock()
	m.woken = true
	m.wakeIfAsleep()
}

func (m *simMember) Close() error {
	c := m.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = slices.DeleteFunc(c.members, func(other *simMember) bool { return other == m })
	c.advance()
	return nil
}
