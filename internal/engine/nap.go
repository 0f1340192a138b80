package engine

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/sysnum"
)

const (
	// NapLead is how long before a deadline to leave Go's timers, which can be 1 ms late.
	NapLead = 2 * time.Millisecond
	// mostNaps bounds the threads that naps hold, in the whole process.
	mostNaps = 16
)

var naps atomic.Int32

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
	count := int(naps.Add(1))
	defer naps.Add(-1)
	if count > mostNaps {
		return false
	}
	now, procs := nanotime(), runtime.GOMAXPROCS(0)
	if now >= n.yieldAt { // now, rather than be preempted at the deadline
		from := now
		runtime.Gosched()
		if now = nanotime(); now-from > noFreeP {
			n.yieldAt = now + renewPause
		} else {
			n.yieldAt = now + renewEvery
		}
	}
	spins, target := count <= max(procs/2, 1), due
	if spins {
		target = n.Tail.Target(now, due)
	}
	if target > now {
		// The last free P is not kept idle through the sleep.
		if n.sleep(target, count >= procs); spins {
			n.Tail.Slept(now, target, nanotime())
		}
	}
	for nanotime() < due {
	}
	return true
}
