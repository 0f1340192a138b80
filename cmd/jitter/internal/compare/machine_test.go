package compare

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const (
	us = time.Microsecond
	ms = time.Millisecond
)

type settableClock struct {
	ticker.Clock
	now rt.Time
}

func (c *settableClock) Now() rt.Time { return c.now }

// An interferer takes the CPU of a simulated run for a while, again and again between two times.
type interferer struct {
	name        string // empty for the host, which the kernel's record cannot name
	hold, every time.Duration
	from, to    time.Duration
}

// stall returns the host taking the CPU once.
func stall(at, length time.Duration) interferer {
	return interferer{hold: length, every: time.Hour, from: at, to: at + length}
}

// left returns how much longer the interferer keeps the CPU.
func (t interferer) left(at time.Duration) time.Duration {
	if at < t.from || at >= t.to {
		return 0
	}
	return max(t.hold-(at-t.from)%t.every, 0)
}

const (
	simulatedLength = 8 * time.Second
	spikeThreshold  = 100 * us
)

// simulate returns a traced run at a period of 100 µs, on a machine that wakes in about 10 µs.
func simulate(seed uint64, interferers ...interferer) *jitter.Result {
	const period = 100 * us
	random := rand.New(rand.NewPCG(seed, 0))
	clock := new(settableClock)
	recorder := jitter.Recorder{Clock: clock}
	do := recorder.Wrap("cpu1", func(ticker.Tick) error { return nil })
	spikes := make([][]jitter.Spike, len(interferers))
	for index := int64(0); time.Duration(index)*period < simulatedLength; index++ {
		due := time.Duration(index) * period
		late := 8*us + time.Duration(random.ExpFloat64()*float64(3*us))
		for i, t := range interferers {
			held := t.left(due)
			if held > spikeThreshold {
				late += held
				spikes[i] = append(spikes[i], jitter.Spike{At: jitter.Nanos(due), Latency: jitter.Nanos(late)})
			}
		}
		missed := int64(late / period)
		index += missed
		clock.now = rt.Time(due + late)
		served := rt.Time(time.Duration(index) * period)
		_ = do(ticker.Tick{Index: index, Missed: missed, Due: served, Start: clock.now, Late: late, Rate: ticker.Every(period)})
	}
	r := recorder.Result()
	r.Setup = jitter.Setup{Trace: jitter.TraceOn}
	r.Threads[0].Work, r.Threads[0].Finish, r.Threads[0].Spikes = nil, nil, nil
	r.Ranking = &jitter.Ranking{Threshold: jitter.Nanos(spikeThreshold)}
	for i, t := range interferers {
		r.Ranking.Culprits = append(r.Ranking.Culprits, t.culprit(spikes[i]))
	}
	return r
}

func (t interferer) culprit(spikes []jitter.Spike) jitter.Culprit {
	c := jitter.Culprit{Cause: jitter.CausePreempted, Name: t.name, Spikes: jitter.Count(len(spikes))}
	if t.name == "" {
		c.Cause = jitter.CauseTimerLate
	}
	for _, s := range spikes {
		c.Worst = max(c.Worst, s.Latency)
		c.Lost += s.Latency
		c.Span = s.At - spikes[0].At
	}
	return c
}

func simulated(seed uint64, interferers ...interferer) *Run {
	return Summarise(fmt.Sprint("run", seed), simulate(seed, interferers...), nil)
}
