package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

var _ = register(suite{
	name:     "pacers",
	about:    "the spacing and the CPU time of one limiter, and of a crowd of them",
	rounds:   3,
	duration: 3 * time.Second,
	tables: []table{
		pacersTable(1, 1000, 1, atLeast("gap error p99, peer / Pacer", ratio("p99", peerName, plainPacerName), 25, times)),
		pacersTable(10_000, 1, 1.1),
		pacersTable(1000, 50, 1.1),
		pacersTable(100, 300, 1.1),
	},
})

// pacersTable returns a table for the given number of limiters, each at perSecond calls a second. Its targets are those in more, and
// that Pacers use at most maxCPU times the CPU time of x/time/rate.
func pacersTable(pacers, perSecond int, maxCPU float64, more ...target) table {
	row := func(name string, limiter limiterMaker) contender {
		return contender{name: name, inChild: func(d time.Duration) (figures, error) { return runPacers(limiter, pacers, perSecond, d) }}
	}
	return table{
		title:      fmt.Sprintf("%d at %d a second", pacers, perSecond),
		note:       "The percentiles are of the gap error. The limiters start at random times within one gap.",
		columns:    []column{{"p50", nanoseconds}, {"p99", nanoseconds}, {"rate", percent}, {"CPU", percent}},
		contenders: []contender{row(plainPacerName, pacerWith(pace.Config{})), row(peerName, peerWith(0))},
		targets:    append(more, atMost("CPU, Pacer / peer", ratio("CPU", plainPacerName, peerName), maxCPU, times)),
	}
}

// runPacers creates pacers limiters, each with a goroutine that waits for it in a loop. Once all have started, it measures for d. It
// returns the percentiles of the gap error, the achieved fraction of the rate, and the CPU use.
func runPacers(limiter limiterMaker, pacers, perSecond int, d time.Duration) (figures, error) {
	gap := time.Second / time.Duration(perSecond)
	begin := time.Now().Add(gap + 200*time.Millisecond)
	end := begin.Add(d)
	gapErrors := make([][]float64, pacers)
	var group sync.WaitGroup
	for i := range pacers {
		wait, err := limiter(perSecond)
		if err != nil {
			return nil, err
		}
		gapErrors[i] = make([]float64, 0, d/gap+1)
		group.Go(func() {
			time.Sleep(rand.N(gap)) //nolint:gosec // only a phase
			for last := time.Now(); wait(context.Background(), 1) == nil; {
				now := time.Now()
				if now.After(end) {
					return
				}
				if now.After(begin) {
					gapErrors[i] = append(gapErrors[i], float64((now.Sub(last) - gap).Abs()))
				}
				last = now
			}
		})
	}
	time.Sleep(time.Until(begin))
	from := cpuTime()
	time.Sleep(time.Until(end))
	cpu := cpuTime() - from
	group.Wait()
	all := slices.Concat(gapErrors...)
	f := percentiles(all)
	f["rate"] = float64(len(all)) / d.Seconds() / float64(pacers*perSecond)
	f["CPU"] = cpu.Seconds() / d.Seconds()
	return f, nil
}

var _ = register(suite{
	name:     "allow",
	about:    "the cost of Allow and Reserve, and the memory of an idle limiter",
	rounds:   3,
	duration: time.Second,
	tables:   slices.Concat(allowCall.tables(), reserveCall.tables(), []table{idleMemoryTable}),
})

// A limiterCall is a call that never blocks, on a Pacer and on the Limiter of x/time/rate.
type limiterCall struct {
	name string
	ours func(*pace.Pacer)
	peer func(*rate.Limiter)
}

var (
	allowCall   = limiterCall{"Allow", func(p *pace.Pacer) { _, _ = p.Allow(1) }, func(l *rate.Limiter) { l.Allow() }}
	reserveCall = limiterCall{
		"Reserve", func(p *pace.Pacer) { _, _ = p.Reserve(1) }, func(l *rate.Limiter) { l.Reserve().Delay() },
	}
)

func (c limiterCall) tables() []table {
	return []table{c.table(1, 1000), c.table(1, 1e9), c.table(8, 1000), c.table(8, 1e9)}
}

func (c limiterCall) table(goroutines, perSecond int) table {
	const burst = 100
	return table{
		title:   fmt.Sprintf("%s, %d calling, %d a second allowed", c.name, goroutines, perSecond),
		columns: []column{{"per call", nanoseconds}, {"allocations", hundredths}},
		contenders: []contender{
			{name: plainPacerName, inChild: func(d time.Duration) (figures, error) {
				p, err := pace.New(pace.Config{Rate: ticker.PerSecond(int64(perSecond)), Burst: burst})
				return callCost(goroutines, d, p, c.ours), err
			}},
			{name: peerName, inChild: func(d time.Duration) (figures, error) {
				return callCost(goroutines, d, rate.NewLimiter(rate.Limit(perSecond), burst), c.peer), nil
			}},
		},
		targets: []target{
			atLeast("calls a second, Pacer / peer", ratio("per call", peerName, plainPacerName), 2, times),
			atMost("allocations", figure(plainPacerName, "allocations"), 0.001, hundredths),
		},
	}
}

// callCost runs call(limiter) in a loop on the given number of goroutines for d, and returns the time and allocations per call.
func callCost[L any](goroutines int, d time.Duration, limiter L, call func(L)) figures {
	const batch = 4096 // calls between two readings of the clock
	var cost costMeter
	var calls atomic.Int64
	var group sync.WaitGroup
	cost.start()
	for range goroutines {
		group.Go(func() {
			for time.Since(cost.from) < d {
				for range batch {
					call(limiter)
				}
				calls.Add(batch)
			}
		})
	}
	group.Wait()
	return cost.perCall(int(calls.Load()))
}

var idleMemoryTable = table{
	title:   "idle, after one wait",
	columns: []column{{"bytes", count}},
	contenders: []contender{
		{name: plainPacerName, inChild: func(time.Duration) (figures, error) {
			return idleMemory(func() (*pace.Pacer, waitFunc, error) {
				p, err := pace.New(pace.Config{Rate: ticker.PerSecond(10_000)})
				return p, p.Wait, err
			})
		}},
		{name: peerName, inChild: func(time.Duration) (figures, error) {
			return idleMemory(func() (*rate.Limiter, waitFunc, error) {
				limiter := rate.NewLimiter(10_000, 1)
				return limiter, limiter.WaitN, nil
			})
		}},
	},
	targets: []target{atMost("memory, Pacer / peer", ratio("bytes", plainPacerName, peerName), 2, times)},
}

// idleMemory returns the bytes of live heap that each limiter from create keeps after use, to the nearest multiple of 8.
func idleMemory[L any](create func() (*L, waitFunc, error)) (figures, error) {
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // a second collection empties the sync.Pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc) //nolint:gosec // far from overflowing
	}
	limiters := make([]*L, 3000)
	before := liveHeap()
	for i := range limiters {
		limiter, wait, err := create()
		for range 2 {
			if err == nil {
				err = wait(context.Background(), 1)
			}
		}
		if err != nil {
			return nil, err
		}
		limiters[i] = limiter
	}
	each := (liveHeap() - before) / int64(len(limiters))
	runtime.KeepAlive(limiters)
	return figures{"bytes": float64((each + 4) / 8 * 8)}, nil
}
