// Package synthetic makes up results, for tests and benchmarks that need more CPUs
// or hours than a machine has to spare.
package synthetic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// Result returns a made-up run on the given number of CPUs, with 40,000 cycles on each that take the time length in all. Latency is
// mostly a little over base, and one cycle in ten lies anywhere up to 100 times base. seed seeds the random numbers.
func Result(seed uint64, cpus int, length, base time.Duration) *jitter.Result {
	const cycles = 40_000
	random := rand.New(rand.NewPCG(seed, 0))
	clock := new(manualClock)
	rate := ticker.Rate{N: cycles, Per: length}
	recorder := jitter.Recorder{Clock: clock}
	for cpu := range cpus {
		do := recorder.Wrap(fmt.Sprint("cpu", cpu), func(ticker.Tick) error { return nil })
		// The worst latency, in multiples of base, rises from about 30 on the first CPU to 100 on the last.
		worst := 100 * (0.3 + 0.7*float64(cpu+1)/float64(cpus))
		for i := range int64(cycles) {
			late := time.Duration(float64(base) * (1 + random.ExpFloat64()/5))
			if random.IntN(10) == 0 {
				late = time.Duration(float64(base) * math.Pow(worst, math.Pow(random.Float64(), 3)))
			}
			due := rt.Time(rate.Offset(i))
			clock.now = due.Add(late)
			_ = do(ticker.Tick{Index: i, Due: due, Start: clock.now, Late: late, Rate: rate})
		}
	}
	r := recorder.Result()
	r.Obtained = jitter.Settings{"method": "synthetic", "period": rate.String()}
	r.Setup = jitter.Setup{Method: "synthetic"}
	r.Sampling.Named = false
	for i := range r.Threads {
		t := &r.Threads[i]
		t.CPU = jitter.Count(i)
		t.Wake = t.Latency
		t.Work = nil
		t.Finish = nil
		for j := range t.Spikes {
			explain(&t.Spikes[j], random)
		}
	}
	return r
}

// explain makes up a cause for s, and divides its latency into parts that match the cause.
func explain(s *jitter.Spike, random *rand.Rand) {
	main := jitter.Part{Kind: jitter.PartUnknown, Length: s.Latency - s.Latency/4}
	s.Cause = []jitter.Cause{jitter.CauseUnknown, jitter.CausePreempted, jitter.CauseInterrupts}[random.IntN(3)]
	if s.Cause == jitter.CausePreempted {
		main.Kind = jitter.PartTask
	}
	if s.Cause == jitter.CauseInterrupts {
		main.Kind = jitter.PartIRQ
	}
	s.Parts = []jitter.Part{{Kind: jitter.PartTimerLate, Length: s.Latency / 4}, main}
}

// A manualClock is a clock whose Now returns the field now.
type manualClock struct {
	ticker.Clock
	now rt.Time
}

func (c *manualClock) Now() rt.Time { return c.now }
