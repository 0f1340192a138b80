package method

import (
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

// A sampler is what differs between the threads of two methods.
type sampler interface {
	// run calls the thread's opened on the sampling thread, then samples, then calls its closed.
	run() error
	// start is called once the thread has its window. Samples outside that are ignored.
	start()
	// stop ends run once it has accounted for the deadlines that have passed.
	stop()

	// The rest are for the reader of the samples, and are described at the Thread's methods of the same names.
	owed(Served) account.Debt
	tend(*account.Account)
	flush(*account.Account)
	explained(*cause.Spike)
	polling(*account.Account) *result.Polling
}

// Served says how far a thread's samples have come.
type Served struct {
	Deadlines int64 // how many they cover
	Until     int64 // when the newest ended
	End       int64 // of the window
	Stuck     bool  // the thread did not return when it was stopped
}

// periodic is the common part of a sampler that has deadlines on a grid, and says all in its samples.
type periodic struct{ *Thread }

func (p periodic) owed(s Served) account.Debt {
	return account.Owed(p.grid, p.grid.First(p.firstDeadline())+s.Deadlines, s.End)
}

func (periodic) start()                                   {}
func (periodic) tend(*account.Account)                    {}
func (periodic) flush(*account.Account)                   {}
func (periodic) explained(*cause.Spike)                   {}
func (periodic) polling(*account.Account) *result.Polling { return nil }
