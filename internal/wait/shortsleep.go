package wait

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

const (
	// NapLead is how long before a deadline to leave Go's timers, which can be 1 ms late.
	NapLead = 2 * time.Millisecond
	// maxShortSleeps is how many OS threads the naps of a process may block at once.
	maxShortSleeps = 16
)

var shortSleeps atomic.Int32

// A Napper makes short, precise waits for goroutines that own no thread, one at
// a time. It borrows whichever thread the goroutine is on.
type Napper struct {
	Tail    Tail
	until   sysnum.Timespec
	yieldAt int64
}

// Nap waits until due, and cannot be cut short. It reports false, at once, if
// too many threads are napping already.
func (n *Napper) Nap(due int64) bool {
	count := int(shortSleeps.Add(1))
	defer shortSleeps.Add(-1)
	if count > maxShortSleeps {
		return false
	}
	now := nosplit.Now()
	procs := runtime.GOMAXPROCS(0)
	// Yield now, so that the runtime does not preempt the goroutine at its deadline.
	if now >= n.yieldAt {
		from := now
		runtime.Gosched()
		now = nosplit.Now()
		if now-from > busyThreshold {
			n.yieldAt = now + handoffPause
		} else {
			n.yieldAt = now + handoffInterval
		}
	}
	// Spinning may take half of the Ps at most.
	spins := count <= max(procs/2, 1)
	target := due
	if spins {
		target = n.Tail.Target(now, due)
	}
	if target > now {
		// If naps hold every P, this one gives its P up, so that other goroutines can run.
		n.sleep(target, count >= procs)
		if spins {
			n.Tail.Slept(now, target, nosplit.Now())
		}
	}
	for nosplit.Now() < due {
	}
	return true
}
