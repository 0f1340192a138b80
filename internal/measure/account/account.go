// Package account tracks what became of each deadline of one thread or task: it was served, missed, dropped or is still unserved.
// Runs and recorders both use it. Times are nanoseconds, and the caller provides any locking.
package account

import (
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/stats"
)

// An Account holds one thread's ring of samples, the statistics of those samples, and the log of its worst spikes.
type Account struct {
	Ring   *sample.Ring
	Stats  *stats.Collector
	Spikes *cause.Log

	unserved    int64 // the number of deadlines that AddUnserved has counted
	longestWait int64 // the longest time that any of those deadlines had waited
}

// New returns an Account whose ring has the size ringSize. works says whether the cycles have work to time.
func New(ringSize int, works bool) *Account {
	return &Account{Ring: sample.NewRing(ringSize), Stats: stats.New(works), Spikes: cause.NewLog()}
}

// NewSparse returns an Account that uses memory only as needed, for one of many threads. Its ring is unused: the caller adds the
// samples directly.
func NewSparse() *Account {
	return &Account{Ring: sample.NewRing(1), Stats: stats.NewSparse(true), Spikes: cause.NewLog()}
}

// Add adds s to the statistics, and to the log of spikes if s is among the worst.
func (a *Account) Add(s *sample.Sample) {
	a.Spikes.Add(a.Open(s))
	a.Stats.Settle()
}

// Open begins to add s to the statistics, as [stats.Collector.Open] does. It returns s as a spike, which the caller may add to the
// log.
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

// Unfinished returns the number of deadlines whose work was cut short, or never began.
func (a *Account) Unfinished() int64 { return a.Stats.Unfinished + a.Ring.Dropped().Unfinished }

// Latency returns the count and the range of the latencies: one for each deadline, whether served, missed or still unserved.
func (a *Account) Latency() sample.Extent {
	all, dropped := a.Stats.Latency.Extent, a.Ring.Dropped().Latency
	all.Add(dropped.Count, dropped.Min, dropped.Max)
	return all
}
