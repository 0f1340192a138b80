package wait

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

const (
	// ShortSleepLead is how long before a deadline a caller should stop waiting on Go's timers, which can be 1 ms late.
	ShortSleepLead = 2 * time.Millisecond
	// maxShortSleeps is how many threads the short sleeps of a process may block at once.
	maxShortSleeps = 16
)

// shortSleeps counts the short sleeps in progress.
var shortSleeps atomic.Int32

// A ShortSleeper makes short, precise sleeps for a goroutine that is not locked to a thread.
// It blocks whichever thread the goroutine is on, and serves one goroutine at a time.
type ShortSleeper struct {
	Tail    Tail            // decides when each sleep ends and the final busy-wait begins
	until   sysnum.Timespec // the argument of clock_nanosleep
	yieldAt int64           // when to call runtime.Gosched next, to start a new time slice (see [handoff])
}

// SleepUntil waits until the monotonic time due, and returns true. It cannot be interrupted. It returns false, without waiting, if
// maxShortSleeps threads are blocked already.
func (s *ShortSleeper) SleepUntil(due int64) bool {
	count := int(shortSleeps.Add(1))
	defer shortSleeps.Add(-1)
	if count > maxShortSleeps {
		return false
	}
	now := nosplit.Now()
	procs := runtime.GOMAXPROCS(0)
	// Yield now, so that the runtime does not preempt the goroutine at its deadline.
	if now >= s.yieldAt {
		from := now
		runtime.Gosched()
		now = nosplit.Now()
		if now-from > busyThreshold {
			s.yieldAt = now + handoffPause
		} else {
			s.yieldAt = now + handoffInterval
		}
	}
	// At most half of the Ps (the runtime's slots for running Go code) may be used for spinning.
	spins := count <= max(procs/2, 1)
	target := due
	if spins {
		target = s.Tail.Target(now, due)
	}
	if target > now {
		// If short sleeps hold every P, this one gives up its P, so that other goroutines can run.
		s.sleep(target, count >= procs)
		if spins {
			s.Tail.Slept(now, target, nosplit.Now())
		}
	}
	for nosplit.Now() < due {
	}
	return true
}
