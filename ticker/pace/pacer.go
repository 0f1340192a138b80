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

// Unlimited is the rate of a pacer that never delays a caller, unless it is paused.
var Unlimited = ticker.Rate{N: math.MaxInt64, Per: time.Nanosecond}

var errNoPacer = errors.New("pace: the pacer is nil, or did not come from New")

// A Config describes a Pacer. Only Rate is required.
type Config struct {
	// Rate is the rate to keep, in the unit that the callers count.
	Rate ticker.Rate
	// Burst is the largest count that may go at once. It makes the pacer a token bucket of that size, which starts full. Allow,
	// Reserve and Tokens then behave like the same methods in golang.org/x/time/rate.
	//
	// Without a MakeUp, the count that goes in any interval is at most what the rate allows plus the
	// Burst, unless a single call or datagram is larger than the Burst.
	Burst int
	// MakeUp is how much lost time the pacer makes up, beyond any Burst, by letting calls go early.
	//
	// With 0, the pacer makes up the time lost while a caller waits, or nothing if there is a Burst: see [Pacer].
	// With a positive value, it also makes up time in which nobody calls. Use a positive value in a sender that never pauses.
	// With a negative value, it makes up nothing: no gap between calls is too short, and every late wake-up lowers the rate.
	MakeUp time.Duration
	// Coarse keeps the rate but not the even spacing, and takes a fraction of the CPU time. The pacer waits on Go's timers, lets
	// about a millisecond's worth of calls go at once, and splits paced streams into large pieces, all as far as a Burst allows.
	// Coarse cannot be combined with Spin, or with a MakeUp that is not 0 and is below 2 ms.
	Coarse bool
	// Spin is how long before a call is due the pacer stops sleeping and busy-waits, as in [ticker.Loop]. At
	// most 2 ms of it takes effect.
	Spin time.Duration
	// Clock is the pacer's source of time. If it is nil, the pacer uses ticker.Monotonic or, in a
	// testing/synctest bubble, the bubble's time. Spin has an effect only on the kernel's clocks.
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

// A Pacer lets callers go at a rate, in the order in which they called. Each call has a count, such as a number of bytes, and
// "goes" when the pacer lets its caller proceed. A Pacer is safe for concurrent use, has no goroutine, and needs no closing.
//
// A pacer loses time when it falls behind its rate, for example because a caller wakes late. It makes up lost time by letting
// later calls go early. By default, it makes up at most 500 ms of the time that is lost while a caller waits. It does not make up
// idle time, in which nobody calls. Once the idle time adds up to 5 ms, the pacer also drops the time that it had yet to make up.
//
// A paced stream, such as a writer from [NewWriter], also makes up at most 50 ms of the time that its underlying reads and writes
// take. With a Burst, nothing is made up beyond the Burst. [Pacer.Lost] returns the time that was not made up.
type Pacer struct {
	clock       ticker.Clock
	kernelClock bool // clock is one of the kernel's clocks
	monotonic   bool // clock is ticker.Monotonic
	coarse      bool

	// mu guards the fields from here on.
	paused        bool
	lastWasPiece  bool   // the latest count was a piece of a paced stream: see flow
	sleepSeq      uint32 // the value of sleepCount when this pacer was last counted in it: see isAmongFew
	activeStreams int32  // how many active streams use this pacer, whichever pacer they wait at: see waiter.setActive
	mu            sync.Mutex
	bucket        tokenBucket
	waiters       *waitQueue // nil while nobody waits
	tail          *wait.Tail // plans the busy-wait that ends a sleep; nil without a Spin
}

// New returns a Pacer, or an error if c is invalid.
func New(c Config) (*Pacer, error) {
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	p := &Pacer{
		clock:    c.Clock,
		coarse:   c.Coarse,
		sleepSeq: initialSleepSeq(),
		bucket:   tokenBucket{rate: c.Rate, burst: int64(c.Burst), makeUp: int64(max(c.MakeUp, 0)), lastTurnAt: noTurnYet},
	}
	if c.MakeUp == 0 {
		p.bucket.makeUp = defaultMakeUp
	}
	if c.Spin != 0 {
		p.tail = new(wait.NewTail(int64(c.Spin)))
	}
	switch c.Clock {
	case nil:
		p.clock = ticker.GoTimers
		if !wait.InBubble() {
			p.clock = ticker.Monotonic
			p.kernelClock = true
		}
	case ticker.Monotonic, ticker.Boot, ticker.Realtime, ticker.TAI:
		p.kernelClock = true
	}
	p.monotonic = p.kernelClock && p.clock == ticker.Monotonic
	if err := sysnum.Check(); err != nil && p.kernelClock {
		return nil, fmt.Errorf("pace: %w", err)
	}
	if simulated, ok := c.Clock.(interface{ Expect() }); ok {
		simulated.Expect()
	}
	return p, nil
}

// checkValid returns an error if p is nil or the zero Pacer.
func (p *Pacer) checkValid() error {
	if p == nil || p.clock == nil {
		return errNoPacer
	}
	return nil
}

// followsPackageTime reports whether the pacer's clock advances as the caller's time.Now does. A simulated clock does not.
func (p *Pacer) followsPackageTime() bool {
	return p.clock == ticker.GoTimers || (p.kernelClock && !wait.InBubble())
}

// now reads the clock, passes the time to the bucket's observeTime, and returns that time. The caller holds p.mu.
func (p *Pacer) now() int64 {
	now := int64(p.clock.Now())
	p.bucket.observeTime(now)
	return now
}

// lockNow locks p, and returns the time as [Pacer.now] does. On ticker.Monotonic it reads the clock first, so as to hold the lock briefly.
func (p *Pacer) lockNow() int64 {
	if !p.monotonic {
		p.mu.Lock()
		return p.now()
	}
	now := int64(rt.Now())
	if !p.mu.TryLock() {
		now = p.lockAfterBackoff(now)
	}
	now = max(now, p.bucket.latestTime()) // another caller may have read a later time, and taken the lock first
	p.bucket.observeTime(now)
	return now
}

// lockAfterBackoff locks p, whose mutex was held at now. It spins for a moment first, so that the pacer's cache
// lines do not move between CPUs with every call. It returns the time at which the spin ended.
func (p *Pacer) lockAfterBackoff(now int64) int64 {
	const backoff = 2000 // ns
	for end := now + backoff; now < end; {
		now = int64(rt.Now())
	}
	p.mu.Lock()
	return now
}

// update calls do with p.mu held, and then wakes the first waiter, whose due time may have changed.
func (p *Pacer) update(do func(now int64)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do(p.now())
	p.waiters.wakeFirst()
}

// Rate returns the current rate.
func (p *Pacer) Rate() ticker.Rate {
	if p.checkValid() != nil {
		return ticker.Rate{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bucket.rate
}

// SetRate changes the rate to r, also for callers that are already waiting: the remaining delay of the latest
// call's count is recomputed at the new rate. A paced stream continues at once, with pieces sized for the new rate.
func (p *Pacer) SetRate(r ticker.Rate) error {
	if err := p.checkValid(); err != nil {
		return err
	}
	if err := r.Validate(); err != nil {
		return fmt.Errorf("pace: %w; to let nothing go, use Pause", err)
	}
	p.update(func(now int64) { p.bucket.setRate(now, r, p.lastWasPiece) })
	return nil
}

// SetBurst changes [Config.Burst]. The pacer keeps the tokens that it has, up to the new burst.
// Changing a positive Burst to 0 is an error: here 0 means no token bucket, but in x/time/rate it means that nothing may go.
func (p *Pacer) SetBurst(burst int) error {
	if err := p.checkValid(); err != nil {
		return err
	}
	if err := checkBurst(burst); err != nil {
		return fmt.Errorf("pace: %w", err)
	}
	var err error
	p.update(func(now int64) {
		if burst == 0 && p.bucket.burst > 0 {
			err = errors.New("pace: the burst must be above zero; to let nothing go, use Pause")
			return
		}
		p.arrive(now, request{})
		p.bucket.setBurst(now, int64(burst))
	})
	return err
}

// Pause stops all calls until Resume: Allow returns false, and Wait blocks. Pauses do not nest.
func (p *Pacer) Pause() {
	if p.checkValid() != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.paused {
		p.paused = true
		p.waiters.wakeAll() // so that the waiters block no other pacer during the pause
	}
}

// Resume ends a Pause. The time of the pause is not made up, except that it refills the Burst.
func (p *Pacer) Resume() {
	if p.checkValid() != nil {
		return
	}
	p.update(func(now int64) {
		if p.paused {
			p.paused = false
			p.bucket.dropLag(now, 0, math.MaxInt64)
		}
	})
}

// Refund gives back a count of n that was not used, so that the next call goes sooner. Refunds cannot build up an allowance beyond
// the Burst. Refund does nothing if n is below 1.
func (p *Pacer) Refund(n int) {
	if p.checkValid() != nil || n <= 0 {
		return
	}
	p.update(func(now int64) {
		counted := p.waiters.unreserve(int64(n))
		if counted == 0 {
			return
		}
		lag := max(grid.Sub(now, p.bucket.paidUntil), 0)
		p.bucket.refund(now, counted)
		if p.waiters != nil { // otherwise the waiters would make up the unused time, as they do a stall
			p.bucket.dropLag(now, lag, math.MaxInt64)
		}
	})
}
