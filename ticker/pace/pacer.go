package pace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/sysnum"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// Unlimited is the rate of a pacer that holds nobody back, unless it is paused.
var Unlimited = ticker.Rate{N: math.MaxInt64, Per: time.Nanosecond}

var errNoPacer = errors.New("pace: the pacer is nil, or did not come from New")

// A Config describes a Pacer. Only Rate is required.
type Config struct {
	Rate ticker.Rate
	// Burst is how much may go at once. It makes the pacer a token bucket of that size, which starts full, and
	// whose Allow, Reserve and Tokens answer as those of golang.org/x/time/rate do. Without a MakeUp, no more goes
	// in any stretch of time than the rate allows plus the Burst, unless one call or datagram is larger than that.
	Burst int
	// MakeUp is how much lost time is made up, beyond any Burst, by letting calls go early.
	//
	// 0 makes up what is lost while somebody waits, or nothing if there is a Burst: see [Pacer].
	// A positive value also makes up time in which nobody asks. Set it in a sender that never pauses.
	// Negative is none: then no gap is too short, and every late wake-up costs rate.
	MakeUp time.Duration
	// Coarse keeps the rate but not the spacing, for a fraction of the CPU time. The pacer waits on
	// Go's timers, lets about a millisecond's worth of calls go at once, and gives streams large pieces,
	// all as far as a Burst allows. It cannot be combined with Spin, or with a MakeUp that is set below 2 ms.
	Coarse bool
	// Spin is as in [ticker.Loop], and at most 2 ms takes effect.
	Spin time.Duration
	// Clock is the time to keep; nil is ticker.Monotonic, or the bubble's time in a
	// testing/synctest bubble. Other clocks than the kernel's ignore Spin.
	Clock ticker.Clock
}

func (c Config) validate() error {
	tooLittle := c.MakeUp != 0 && c.MakeUp < minCoarseMakeUp
	if c.Coarse && (c.Spin != 0 || tooLittle) {
		return fmt.Errorf("a Coarse pacer lets calls go in batches, so it cannot have a Spin or a MakeUp below %v", minCoarseMakeUp)
	}
	return cmp.Or(c.Rate.Validate(), checkBurst(c.Burst), checkSpin(c.Spin))
}

func checkBurst(burst int) error {
	if burst < 0 {
		return fmt.Errorf("the burst %d is negative", burst)
	}
	return nil
}

func checkSpin(spin time.Duration) error {
	if spin < 0 && spin != ticker.SpinAuto {
		return fmt.Errorf("the spin %v is negative", spin)
	}
	return nil
}

// A Pacer lets callers go at a rate, in the order in which they came. It is safe
// for concurrent use, has no goroutine, and needs no closing.
//
// By default, time that is lost while somebody waits is made up, to at most 500 ms. Time in which nobody
// asks is not, and once that adds up to 5 ms, what was still to be made up is dropped.
// A stream also makes up the time of its underlying reads and writes, to at most 50 ms. With a Burst, nothing is made up beyond it.
// [Pacer.Lost] counts what was not made up.
type Pacer struct {
	clock     ticker.Clock
	kernel    bool // the clock is one of the kernel's
	monotonic bool // it is ticker.Monotonic
	coarse    bool

	// mu guards the rest.
	paused  bool
	piece   bool   // the latest count was a piece that a stream has cut
	ticket  uint32 // see isAmongFew
	streams int32  // the moving streams that wait for this pacer, here or at another: see countAsMoving
	mu      sync.Mutex
	ledger  ledger
	line    *line      // nil while nobody waits
	tail    *wait.Tail // nil without a Spin
}

// New returns a Pacer.
func New(c Config) (*Pacer, error) {
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	p := &Pacer{
		clock:  c.Clock,
		coarse: c.Coarse,
		ticket: firstTicket(),
		ledger: ledger{rate: c.Rate, burst: int64(c.Burst), makeUp: int64(max(c.MakeUp, 0)), wentAt: notYet},
	}
	if c.MakeUp == 0 {
		p.ledger.makeUp = defaultMakeUp
	}
	if c.Spin != 0 {
		p.tail = new(wait.NewTail(int64(c.Spin)))
	}
	switch c.Clock {
	case nil:
		p.clock = ticker.GoTimers
		if !wait.InBubble() {
			p.clock = ticker.Monotonic
			p.kernel = true
		}
	case ticker.Monotonic, ticker.Boot, ticker.Realtime, ticker.TAI:
		p.kernel = true
	}
	p.monotonic = p.kernel && p.clock == ticker.Monotonic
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

// keepsCallersTime reports whether the pacer's clock runs as package time does for the caller. A simulated one does not.
func (p *Pacer) keepsCallersTime() bool {
	return p.clock == ticker.GoTimers || (p.kernel && !wait.InBubble())
}

// now reads the clock, and shows the time to the ledger. The caller holds p.mu.
func (p *Pacer) now() int64 {
	now := int64(p.clock.Now())
	p.ledger.see(now)
	return now
}

// lockNow locks p, and returns the time as now does. On the usual clock it reads that first, so as to hold the lock briefly.
func (p *Pacer) lockNow() int64 {
	if !p.monotonic {
		p.mu.Lock()
		return p.now()
	}
	now := int64(rt.Now())
	if !p.mu.TryLock() {
		now = p.lockInTurn(now)
	}
	now = max(now, p.ledger.newest()) // another caller may have read a later time, and come first
	p.ledger.see(now)
	return now
}

// lockInTurn locks p, which was locked at now. It leaves the holder alone for a moment, so that
// the pacer's memory does not travel between CPUs with every call. It returns a later time.
func (p *Pacer) lockInTurn(now int64) int64 {
	const moment = 2000 // ns
	for end := now + moment; now < end; {
		now = int64(rt.Now())
	}
	p.mu.Lock()
	return now
}

// change calls do with p.mu held, and then has the first in line look again.
func (p *Pacer) change(do func(now int64)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do(p.now())
	p.line.wakeFirst()
}

// Rate returns the current rate.
func (p *Pacer) Rate() ticker.Rate {
	if p.usable() != nil {
		return ticker.Rate{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger.rate
}

// SetRate changes the rate, for those already waiting too: what is left of the last count
// passes at the new rate. A paced stream goes on at once, with pieces for the new rate.
func (p *Pacer) SetRate(r ticker.Rate) error {
	if err := p.usable(); err != nil {
		return err
	}
	if err := r.Validate(); err != nil {
		return fmt.Errorf("pace: %w; to let nothing go, use Pause", err)
	}
	p.change(func(now int64) { p.ledger.setRate(now, r, p.piece) })
	return nil
}

// SetBurst changes [Config.Burst]. What has been saved up stays, as far as it fits.
// A Burst cannot be taken away, since x/time/rate gives 0 the opposite meaning: that is an error.
func (p *Pacer) SetBurst(burst int) error {
	if err := p.usable(); err != nil {
		return err
	}
	if err := checkBurst(burst); err != nil {
		return fmt.Errorf("pace: %w", err)
	}
	var err error
	p.change(func(now int64) {
		if burst == 0 && p.ledger.burst > 0 {
			err = errors.New("pace: the burst must be above zero; to let nothing go, use Pause")
			return
		}
		p.arrive(now, request{})
		p.ledger.setBurst(now, int64(burst))
	})
	return err
}

// Pause lets nothing go until Resume: Allow refuses, and Wait waits. Pauses do not nest.
func (p *Pacer) Pause() {
	if p.usable() != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.paused {
		p.paused = true
		p.line.wakeAll() // so that they hold up no other pacer meanwhile
	}
}

// Resume ends a Pause, which earns nothing beyond the Burst.
func (p *Pacer) Resume() {
	if p.usable() != nil {
		return
	}
	p.change(func(now int64) {
		if p.paused {
			p.paused = false
			p.ledger.giveUp(now, 0, math.MaxInt64)
		}
	})
}

// Refund gives back n that were counted and not used, so that the next call goes sooner.
// It earns nothing beyond the Burst, and ignores a count below 1.
func (p *Pacer) Refund(n int) {
	if p.usable() != nil || n <= 0 {
		return
	}
	p.change(func(now int64) {
		counted := p.line.unreserve(int64(n))
		if counted == 0 {
			return
		}
		behind := max(grid.Sub(now, p.ledger.next), 0)
		p.ledger.refund(now, counted)
		if p.line != nil { // or those who wait would take the unused time for a stall
			p.ledger.giveUp(now, behind, math.MaxInt64)
		}
	})
}
