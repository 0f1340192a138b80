package sample

import (
	"math"
	"sync/atomic"

	"github.com/takt/takt/internal/nosplit"
)

const (
	// workChunk is how many steps run between two checks for a forced sleep (see wait.Guard) or for Abandon. A chunk takes tens of
	// microseconds.
	workChunk = 1 << 13
	// Work is abandoned only if it has more than maxStepsToFinish steps to go.
	maxStepsToFinish = 32 * workChunk
)

// Work is a fixed amount of computation to do in each cycle. Each step advances four independent random number generators and
// updates a 32 KiB table, so that its speed depends on the clock rate, a busy sibling hyperthread and the caches, as a real
// program's would.
type Work struct {
	Steps int64 // the number of steps in each cycle
	// Counted makes each cycle start the thread's performance counters before its work, and stop them afterwards.
	Counted   bool
	stepsLeft int64     // the steps that the current cycle still has to do
	abandoned uint32    // 1 once Abandon has been called
	state     [4]uint32 // the states of the four generators
	table     [1 << 13]uint32
}

// StepsFor returns how many steps take d nanoseconds at the best speed that the
// calling thread reaches.
func StepsFor(d int64) int64 {
	const trials = 200 // a few milliseconds in all, so that some chunk runs undisturbed
	w := new(Work)
	best := int64(math.MaxInt64)
	for range trials {
		from := nosplit.Now()
		w.run(workChunk)
		best = min(best, nosplit.Now()-from)
	}
	return max(d*workChunk/max(best, 1), 1)
}

//go:nosplit
//go:norace
func (w *Work) run(steps int) {
	a, b, c, d := w.state[0], w.state[1], w.state[2], w.state[3]
	for range steps {
		a, b, c, d = a*0x2c9277b5+1, b*0x5f356495+3, c*0x01c8e815+5, d*0xadb4a92d+7
		w.table[(a^b)>>19] += c ^ d
	}
	w.state[0], w.state[1], w.state[2], w.state[3] = a, b, c, d
}

// Abandon makes Continue give up on work that has more than maxStepsToFinish steps left, in this cycle and all later cycles. Any
// goroutine may call it.
func (w *Work) Abandon() { atomic.StoreUint32(&w.abandoned, 1) }

// Begin starts the work of the cycle that s describes. Call Continue until it reports false.
//
//go:nosplit
//go:norace
func (w *Work) Begin(s *Sample) {
	w.stepsLeft = w.Steps
	if w.Counted {
		nosplit.CountEvents(true)
		s.Paused = nosplit.Now() - s.Start
	}
}

// Continue does the next chunk of the work, brings s.Work up to date, and reports whether any
// is left. A caller that sleeps between two chunks adds that time to s.Paused.
//
//go:nosplit
//go:norace
func (w *Work) Continue(s *Sample) bool {
	s.Unfinished = w.stepsLeft > maxStepsToFinish && atomic.LoadUint32(&w.abandoned) != 0
	if !s.Unfinished {
		steps := min(w.stepsLeft, workChunk)
		w.run(int(steps))
		w.stepsLeft -= steps
	}
	s.Work = nosplit.Now() - s.Start - s.Paused
	if w.stepsLeft > 0 && !s.Unfinished {
		return true
	}
	if w.Counted {
		nosplit.CountEvents(false)
	}
	return false
}
