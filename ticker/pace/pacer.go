package pace

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/sysnum"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// defaultMakeUp covers ordinary scheduling delays, and keeps the burst after a pause short.
const defaultMakeUp = 10 * time.Millisecond

// A Config describes a Pacer. Only Rate is required.
type Config struct {
	Rate ticker.Rate
	// MakeUp is how much lost time is made up, by letting calls go early. It bounds
	// the burst after a stall or a pause. 0 is 10 ms, and negative is none: then
	// no gap is too short, and every late wake-up costs rate.
	MakeUp time.Duration
	// Spin is as in [ticker.Loop], and at most 2 ms takes effect.
	Spin time.Duration
	// Clock is the time to keep; nil is ticker.Monotonic. Other clocks than the
	// kernel's ignore Spin.
	Clock ticker.Clock
}

// A Pacer lets callers go at a rate, in the order in which they came. It is safe
// for concurrent use, has no goroutine, and needs no closing.
//
// For the last 2 ms of a wait, a pacer blocks an OS thread. At most 16 pacers in a
// process do so at once. Further pacers wait on Go's timers: their spacing is less
// even, but they keep the rate as long as MakeUp covers the delay.
type Pacer struct {
	clock  ticker.Clock
	kernel bool

	mu      sync.Mutex
	ledger  ledger
	waiting int

	turn   chan struct{} // full while someone is first in line
	wakeup chan struct{} // makes the first in line check the time again
	napper engine.Napper // only the first in line uses it
}

// New returns a Pacer.
func New(c Config) (*Pacer, error) {
	if err := cmp.Or(c.Rate.Validate(), checkSpin(c.Spin)); err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	p := &Pacer{
		clock:  c.Clock,
		ledger: ledger{rate: c.Rate, makeUp: int64(max(cmp.Or(c.MakeUp, defaultMakeUp), 0))},
		turn:   make(chan struct{}, 1),
		wakeup: make(chan struct{}, 1),
		napper: engine.Napper{Tail: engine.NewTail(int64(c.Spin))},
	}
	switch c.Clock {
	case nil:
		p.clock = ticker.Monotonic
		p.kernel = true
	case ticker.Monotonic, ticker.Boot, ticker.Realtime, ticker.TAI:
		p.kernel = true
	}
	if err := sysnum.Check(); err != nil && p.kernel {
		return nil, fmt.Errorf("pace: %w", err)
	}
	return p, nil
}

func checkSpin(spin time.Duration) error {
	if spin < 0 && spin != ticker.SpinAuto {
		return fmt.Errorf("the spin %v is negative", spin)
	}
	return nil
}

func checkCount(n int) error {
	if n <= 0 {
		return fmt.Errorf("pace: the count must be above zero, not %d", n)
	}
	return nil
}

// Wait blocks until n may go. The first call goes at once; its n delays the next,
// so n can be of any size. If ctx ends first, Wait returns ctx.Err() within 2 ms,
// and nothing is counted.
func (p *Pacer) Wait(ctx context.Context, n int) error {
	if err := checkCount(n); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p.mu.Lock()
	if p.waiting == 0 && p.ledger.admit(int64(p.clock.Now()), int64(n)) {
		p.mu.Unlock()
		return nil
	}
	p.waiting++
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		p.waiting--
		p.mu.Unlock()
	}()

	select {
	case p.turn <- struct{}{}: // a channel serves its senders in order
		defer func() { <-p.turn }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		p.mu.Lock()
		now := p.clock.Now()
		admitted := p.ledger.admit(int64(now), int64(n))
		next := rt.Time(p.ledger.next)
		p.mu.Unlock()
		if admitted {
			return nil
		}
		p.sleep(ctx, now, next)
	}
	return ctx.Err()
}

// sleep returns at next, or earlier.
func (p *Pacer) sleep(ctx context.Context, now, next rt.Time) {
	clock := p.clock
	left := next.Sub(now)
	if p.kernel {
		due := next
		if clock != ticker.Monotonic {
			due = rt.Now().Add(left)
			left = min(left, time.Second) // to see steps and suspends
		}
		if left > engine.NapLead {
			left -= engine.NapLead + left/128 // the kernel lets a long wait in epoll run over by up to 0.5%
		} else if p.napper.Nap(int64(due)) {
			return
		}
		clock = ticker.GoTimers
		next = clock.Now().Add(left)
	}
	defer context.AfterFunc(ctx, p.wake)()
	clock.SleepUntil(next, p.wakeup)
}

func (p *Pacer) wake() {
	select {
	case p.wakeup <- struct{}{}:
	default:
	}
}

// Allow is Wait without the waiting: it reports whether n may go now, and counts
// them if so. It never goes ahead of a caller who waits.
func (p *Pacer) Allow(n int) (bool, error) {
	if err := checkCount(n); err != nil {
		return false, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.waiting == 0 && p.ledger.admit(int64(p.clock.Now()), int64(n)), nil
}

// SetRate changes the rate, for those already waiting too: what is left of the
// last count passes at the new rate.
func (p *Pacer) SetRate(r ticker.Rate) error {
	if err := r.Validate(); err != nil {
		return fmt.Errorf("pace: %w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ledger.setRate(int64(p.clock.Now()), r)
	if p.waiting > 0 {
		p.wake()
	}
	return nil
}

// Rate returns the current rate.
func (p *Pacer) Rate() ticker.Rate {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger.rate
}
