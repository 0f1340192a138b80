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
type SimClock struct {
	now atomic.Int64

	mu      sync.Mutex
	members []*simMember
}

// NewSimClock returns a clock that starts at start and runs as fast as it can.
func NewSimClock(start rt.Time) *SimClock {
	c := new(SimClock)
	c.now.Store(int64(start))
	return c
}

// Now returns the simulated time.
func (c *SimClock) Now() rt.Time { return rt.Time(c.now.Load()) }

// Spend moves the clock by d at once, as if the caller had worked that long.
// A negative d sets the clock back.
func (c *SimClock) Spend(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now.Store(int64(c.Now().Add(d)))
	c.advance()
}

// SleepUntil returns when the clock reads t, or on receiving from wake.
func (c *SimClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	m := c.join()
	m.sleep(t, wake)
	_ = m.Close()
}

// A simMember is someone whom the clock waits for while they are awake.
type simMember struct {
	clock         *SimClock
	until         rt.Time
	asleep, woken bool
	bell          chan struct{} // holds a token when a sleep has been ended
}

func (c *SimClock) join() *simMember {
	m := &simMember{clock: c, bell: make(chan struct{}, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = append(c.members, m)
	return m
}

// advance moves time on if everyone is asleep, and rouses those who are due.
func (c *SimClock) advance() {
	next := rt.Time(grid.Never)
	for _, m := range c.members {
		if !m.asleep {
			next = c.Now()
			break
		}
		next = min(next, m.until)
	}
	if next > c.Now() && next != grid.Never {
		c.now.Store(int64(next))
	}
	for _, m := range c.members {
		if m.until <= c.Now() {
			m.rouse()
		}
	}
}

func (m *simMember) rouse() {
	if m.asleep {
		m.asleep = false
		m.bell <- struct{}{}
	}
}

func (m *simMember) sleep(t rt.Time, wake <-chan struct{}) {
	c := m.clock
	c.mu.Lock()
	switch {
	case m.woken:
	case len(c.members) == 1 && t != grid.Never: // alone, so there is nobody to wait for
		c.now.Store(int64(max(t, c.Now())))
	default:
		m.asleep, m.until = true, t
		c.advance()
		c.mu.Unlock()
		select {
		case <-m.bell:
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
	m.rouse()
}

func (m *simMember) Close() error {
	c := m.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = slices.DeleteFunc(c.members, func(other *simMember) bool { return other == m })
	c.advance()
	return nil
}
