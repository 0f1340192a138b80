package method

import (
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

// A sampler is what differs between the threads of two methods.
type sampler interface {
	// run calls the thread's finishSetup on the sampling thread, then samples, then calls finishSampling.
	run() error
	// start is called once the thread's window (its begin and end) is set. Samples outside the window are ignored.
	start()
	// stop ends run once it has accounted for the deadlines that have passed.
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
	End       int64 // of the window
	Stuck     bool  // the thread did not return when it was stopped
}

// periodic is the common part of a sampler that has deadlines on a grid, and reports everything through its samples.
type periodic struct{ *Thread }

func (p periodic) unserved(s Progress) account.Unserved {
	return account.UnservedOnGrid(p.grid, p.grid.First(p.firstDeadline())+s.Deadlines, s.End)
}

func (periodic) start()                                   {}
func (periodic) maintain(*account.Account)                {}
func (periodic) flush(*account.Account)                   {}
func (periodic) onSpike(*cause.Spike)                     {}
func (periodic) polling(*account.Account) *result.Polling { return nil }
