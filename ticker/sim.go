package ticker

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/rt"
)

// A SimClock is simulated time. Whenever all who use it are asleep, it jumps to
// the earliest of their deadlines, so calls are exactly on time and take no time
// unless they Spend some.
//
// It stands still for a loop that has been given a task until that loop runs, so
// run such loops side by side. It also stands still during a callback: there, call
// Spend, and nothing that sleeps on the clock.
type SimClock struct {
	now     atomic.Int64
	limit   atomic.Int64 // how far it may go
	stepped bool

	mu      sync.Mutex
	settled sync.Cond // everyone is asleep
	members []*simMember
}

// NewSimClock returns a clock that starts at start and runs as fast as it can.
func NewSimClock(start rt.Time) *SimClock {
	c := new(SimClock)
	c.settled.L = &c.mu
	c.now.Store(int64(start))
	c.limit.Store(grid.Never)
	return c
}

// NewSteppedClock returns a clock that starts at start and moves only in Step and Spend.
func NewSteppedClock(start rt.Time) *SimClock {
	c := NewSimClock(start)
	c.stepped = true
	c.limit.Store(int64(start))
	return c
}

// Step lets d pass on a stepped clock. It returns once the clock's loops have made
// every call due by then, and are asleep or have ended. Start them first, on
// other goroutines. A call that spends time can leave the clock further on than d.
func (c *SimClock) Step(d time.Duration) {
	if !c.stepped {
		panic("ticker: Step needs a clock from NewSteppedClock")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := c.Now().Add(max(d, 0))
	c.settle()
	c.limit.Store(int64(limit))
	c.advance()
	c.settle()
}

func (c *SimClock) settle() {
	for slices.ContainsFunc(c.members, func(m *simMember) bool { return !m.asleep }) {
		c.settled.Wait()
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
	_ = m.Close()
}

// A simMember is someone whom the clock waits for while they are awake.
type simMember struct {
	clock         *SimClock
	loop          *Loop // nil in SleepUntil
	until         rt.Time
	asleep, woken bool
	wakeup        chan struct{} // holds a token when a sleep has been ended
}

// join returns the member for l, which is new unless l has joined before.
func (c *SimClock) join(l *Loop) *simMember {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.members, func(m *simMember) bool { return m.loop == l })
	if l != nil && i >= 0 {
		return c.members[i]
	}
	m := &simMember{clock: c, loop: l, wakeup: make(chan struct{}, 1)}
	if l == nil || l.state.Load() != ended {
		c.members = append(c.members, m)
	}
	return m
}

// advance moves time on if everyone is asleep, and wakes those who are due.
func (c *SimClock) advance() {
	next := rt.Time(c.limit.Load())
	for _, m := range c.members {
		if !m.asleep {
			return
		}
		next = min(next, m.until)
	}
	if next > c.Now() && next != grid.Never {
		c.now.Store(int64(next))
	}
	for _, m := range c.members {
		if m.until <= min(c.Now(), rt.Time(c.limit.Load())) {
			m.wakeIfAsleep()
		}
	}
	c.settled.Broadcast()
}

func (m *simMember) wakeIfAsleep() {
	if m.asleep {
		m.asleep = false
		m.wakeup <- struct{}{}
	}
}

func (m *simMember) sleep(t rt.Time, wake <-chan struct{}) {
	c := m.clock
	c.mu.Lock()
	switch {
	case m.woken:
	case len(c.members) == 1 && t != grid.Never && !c.stepped: // alone, so there is nobody to wait for
		c.now.Store(int64(max(t, c.Now())))
	default:
		m.asleep = true
		m.until = t
		c.advance()
		c.mu.Unlock()
		select {
		case <-m.wakeup:
		case <-wake:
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
