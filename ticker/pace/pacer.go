package pace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/sysnum"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// coarseSleep is a Coarse pacer's shortest sleep. Go's timers are no finer in an idle program.
const coarseSleep = time.Millisecond

// minCoarseMakeUp covers that sleep and the timer's lateness. With less, every sleep would cost rate.
const minCoarseMakeUp = 2 * coarseSleep

var errNoPacer = errors.New("pace: the pacer is nil, or did not come from New")

// A Config describes a Pacer. Only Rate is required.
type Config struct {
	Rate ticker.Rate
	// MakeUp is how much lost time is made up, by letting calls go early.
	//
	// 0 makes up a stall of up to 500 ms, and nothing of a pause: see [Pacer].
	// A positive value treats the two alike, and bounds the burst after either.
	// Negative is none: then no gap is too short, and every late wake-up costs rate.
	MakeUp time.Duration
	// Coarse keeps the rate but not the spacing, for a fraction of the CPU time. The pacer
	// waits on Go's timers, and lets about a millisecond's worth of calls go at once.
	// It cannot be combined with Spin, or with a MakeUp that is set below 2 ms.
	Coarse bool
	// Spin is as in [ticker.Loop], and at most 2 ms takes effect.
	Spin time.Duration
	// Clock is the time to keep; nil is ticker.Monotonic, or the bubble's time in a
	// testing/synctest bubble. Other clocks than the kernel's ignore Spin.
	Clock ticker.Clock
}

// A Pacer lets callers go at a rate, in the order in which they came. It is safe
// for concurrent use, has no goroutine, and needs no closing.
//
// By default it tells a stall from a pause. Time lost while a caller was waiting is a
// stall, and up to 500 ms of it is made up. Time in which nobody asked is a pause, and
// earns no burst. But a caller can also be held up between two calls. So if the pacer has
// held someone back in the last second, an absence of up to 10 ms is a stall too. That
// limit is 50 ms after a refusal by Allow, and rises to at most 250 ms while waiting
// callers are being stalled. It falls to 1 ms for a caller that keeps pausing
// between runs of calls. [Pacer.Lost] counts what was not made up.
//
// For the last 2 ms of a wait, a pacer blocks an OS thread. At most 16 pacers in a
// process do so at once. Further pacers wait on Go's timers: their spacing is less
// even, but they keep the rate.
type Pacer struct {
	clock  ticker.Clock
	kernel bool
	coarse bool
	spins  bool

	mu      sync.Mutex
	ledger  ledger
	waiting int

	flows atomic.Int64 // writers and readers with bytes to move

	turn   chan struct{} // full while someone is first in line
	wakeup chan struct{} // makes the first in line check the time again
	napper engine.Napper // only the first in line uses it
}

// New returns a Pacer.
func New(c Config) (*Pacer, error) {
	if err := cmp.Or(c.Rate.Validate(), checkSpin(c.Spin)); err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	tooLittle := c.MakeUp != 0 && c.MakeUp < minCoarseMakeUp
	if c.Coarse && (c.Spin != 0 || tooLittle) {
		return nil, fmt.Errorf("pace: a Coarse pacer lets calls go in batches, so it cannot have a Spin or a MakeUp below %v", minCoarseMakeUp)
	}
	makeUp := int64(max(c.MakeUp, 0))
	if c.MakeUp == 0 {
		makeUp = byDemand
	}
	p := &Pacer{
		clock:  c.Clock,
		coarse: c.Coarse,
		spins:  c.Spin != 0,
		ledger: ledger{rate: c.Rate, makeUp: makeUp},
		turn:   make(chan struct{}, 1),
		wakeup: make(chan struct{}, 1),
		napper: engine.Napper{Tail: engine.NewTail(int64(c.Spin))},
	}
	switch c.Clock {
	case nil:
		p.clock = ticker.GoTimers
		if !engine.InBubble() {
			p.clock = ticker.Monotonic
			p.kernel = true
		}
	case ticker.Monotonic, ticker.Boot, ticker.Realtime, ticker.TAI:
		p.kernel = true
	}
	if err := sysnum.Check(); err != nil && p.kernel {
		return nil, fmt.Errorf("pace: %w", err)
	}
	if simulated, ok := c.Clock.(interface{ Expect() }); ok {
		simulated.Expect()
	}
	return p, nil
}

// usable reports a pacer that is nil or zero.
func (p *Pacer) usable() error {
	if p == nil || p.clock == nil {
		return errNoPacer
	}
	return nil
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
	_, err := p.WaitDue(ctx, n)
	return err
}

// WaitDue is Wait, and also returns when the turn was due, on the pacer's clock.
// Time that the pacer does not make up moves the later turns. To measure latency,
// use a [Load], whose turns never move.
func (p *Pacer) WaitDue(ctx context.Context, n int) (rt.Time, error) {
	if err := p.usable(); err != nil {
		return 0, err
	}
	if err := checkCount(n); err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	p.mu.Lock()
	if p.waiting == 0 && p.ledger.admit(int64(p.clock.Now()), int64(n)) {
		due := p.ledger.due
		p.mu.Unlock()
		return rt.Time(due), nil
	}
	return p.await(ctx, p.coarse, func(now int64) bool { return p.ledger.admit(now, int64(n)) })
}

// await stands in line until admit, which it calls with p.mu held, reports true, and returns
// when that turn was due. The caller holds p.mu, and await releases it.
func (p *Pacer) await(ctx context.Context, coarse bool, admit func(now int64) bool) (rt.Time, error) {
	p.waiting++
	p.mu.Unlock()
	defer p.leave()

	select {
	case p.turn <- struct{}{}: // a channel serves its senders in order
		defer func() { <-p.turn }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		p.mu.Lock()
		now := p.clock.Now()
		p.ledger.demand.wait(int64(now))
		admitted := admit(int64(now))
		due := rt.Time(p.ledger.due)
		next := rt.Time(p.ledger.next)
		p.mu.Unlock()
		if admitted {
			return due, nil
		}
		p.sleep(ctx, coarse, now, next)
	}
	return 0, ctx.Err()
}

// leave takes a caller out of the line.
func (p *Pacer) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting--
	if p.waiting == 0 {
		p.ledger.demand.leave()
	}
}

// sleep returns at about next, or earlier.
func (p *Pacer) sleep(ctx context.Context, coarse bool, now, next rt.Time) {
	clock := p.clock
	left := next.Sub(now)
	if p.kernel {
		due := next
		if clock != ticker.Monotonic {
			due = rt.Now().Add(left)
			left = min(left, time.Second) // to see steps and suspends
		}
		switch {
		case (coarse || left > engine.NapLead) && engine.InBubble(): // where Go's timers do not follow this clock
			_ = rt.Monotonic.SleepUntil(min(due, rt.Now().Add(engine.NapLead))) // this clock cannot fail
			return
		case coarse:
			left = max(left, coarseSleep)
		case left > engine.NapLead:
			left -= engine.NapLead + left/128 // the kernel lets a long wait in epoll run over by up to 0.5%
		case p.napper.Nap(int64(due)):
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
	if err := p.usable(); err != nil {
		return false, err
	}
	if err := checkCount(n); err != nil {
		return false, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting > 0 {
		return false, nil
	}
	if p.ledger.admit(int64(p.clock.Now()), int64(n)) {
		return true, nil
	}
	p.ledger.demand.turnAway()
	return false, nil
}

// SetRate changes the rate, for those already waiting too: what is left of the
// last count passes at the new rate.
func (p *Pacer) SetRate(r ticker.Rate) error {
	if err := p.usable(); err != nil {
		return err
	}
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
	if p == nil {
		return ticker.Rate{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger.rate
}

// Lost is the time that a pacer has not made up. Multiplied by the rate, it is how
// far the callers have fallen short.
type Lost struct {
	GivenUp time.Duration // callers were stalled, for longer than the pacer makes up or just before a pause
	Idle    time.Duration // a turn was due, and nobody asked for it
}

// add counts a loss, of which up to idle was a pause.
func (l *Lost) add(loss, idle int64) {
	idle = min(idle, loss)
	l.Idle += time.Duration(idle)
	l.GivenUp += time.Duration(loss - idle)
}

// Lost returns the time lost from the first call to the latest one.
func (p *Pacer) Lost() Lost {
	if p == nil {
		return Lost{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger.lost
}
