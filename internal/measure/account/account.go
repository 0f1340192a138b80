// Package account tracks what became of each deadline of one thread or task: it was served, missed, dropped or is still unserved.
// Runs and recorders both use it. Times are nanoseconds, and the user provides any locking.
package account

import (
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/stats"
)

// An Account takes samples from a ring to their statistics and the log of spikes.
type Account struct {
	Ring   *sample.Ring
	Stats  *stats.Collector
	Spikes *cause.Log

	unserved    int64 // the deadlines that AddUnserved has counted
	longestWait int64 // of any unserved deadline
}

// New returns an Account for cycles with or without work.
func New(ringSize int, works bool) *Account {
	return &Account{Ring: sample.NewRing(ringSize), Stats: stats.New(works), Spikes: cause.NewLog()}
}

// NewSparse returns an Account for one of many threads, whose samples do not come through its ring.
func NewSparse() *Account {
	return &Account{Ring: sample.NewRing(1), Stats: stats.NewSparse(true), Spikes: cause.NewLog()}
}

// Add collects a sample, and keeps it if it is among the worst.
func (a *Account) Add(s *sample.Sample) {
	a.Spikes.Add(a.Open(s))
	a.Stats.Settle()
}

// Open begins to collect a sample, as [stats.Collector.Open] does, and returns it as a spike.
func (a *Account) Open(s *sample.Sample) cause.Spike {
	a.Stats.Open(s)
	return a.Spikes.Observe(s, a.Stats.At, a.Stats.Work.Extent.Min)
}

// Clone returns an Account that starts with a copy of a's figures, and shares only its ring.
func (a *Account) Clone() *Account {
	clone := *a
	clone.Stats = a.Stats.Clone()
	clone.Spikes = a.Spikes.Clone()
	return &clone
}

// Cycles returns the number of cycles, including cycles dropped because the ring was full.
func (a *Account) Cycles() int64 { return a.Stats.Cycles + a.Ring.Dropped().Cycles }

// Unfinished counts the deadlines whose work was cut short, or never began.
func (a *Account) Unfinished() int64 { return a.Stats.Unfinished + a.Ring.Dropped().Unfinished }

// Latency returns the count and the range of the latencies: one for each deadline, whether served, missed or still unserved.
func (a *Account) Latency() sample.Extent {
	all, dropped := a.Stats.Latency.Extent, a.Ring.Dropped().Latency
	all.Add(dropped.Count, dropped.Min, dropped.Max)
	return all
}
