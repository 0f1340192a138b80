package method

import (
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

// A sampler is the part of a [Thread] that is specific to its method: the sampling loop, and how to start and stop it.
type sampler interface {
	// run calls the thread's finishSetup on the sampling thread, then samples, then calls finishSampling.
	run() error
	// start is called once the thread's window (its begin and end) is set. Samples outside the window are ignored.
	start()
	// stop makes run return, once run has accounted for the deadlines that have passed.
	stop()

	// The goroutine that reads the samples calls the methods below. See the Thread methods of the same names.
	unserved(Progress) account.Unserved
	maintain(*account.Account)
	flush(*account.Account)
	onSpike(*cause.Spike)
	polling(*account.Account) *result.Polling
}

// Progress says how much of the window, the measured period, a thread's samples cover.
type Progress struct {
	Deadlines int64 // how many deadlines the samples cover
	Until     int64 // when the newest sample ended
	End       int64 // when the window ends
	Stuck     bool  // the thread did not return after it was told to stop
}

// periodic provides the default methods of a sampler that has deadlines on a grid, and reports everything through its samples.
type periodic struct{ *Thread }

func (p periodic) unserved(s Progress) account.Unserved {
	return account.UnservedOnGrid(p.grid, p.grid.First(p.firstDeadline())+s.Deadlines, s.End)
}

func (periodic) start()                                   {}
func (periodic) maintain(*account.Account)                {}
func (periodic) flush(*account.Account)                   {}
func (periodic) onSpike(*cause.Spike)                     {}
func (periodic) polling(*account.Account) *result.Polling { return nil }
