package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/ticker"
)

// A tickSource is a way to get periodic ticks in ordinary Go code: one of takt's, or its peer in the standard library.
type tickSource struct {
	name string
	// run calls body every period, until body returns false.
	run  func(ctx context.Context, period time.Duration, body func() bool) error
	peer string // the name of the standard library's source that this one replaces; empty for those sources
}

const selectName = "time.Ticker in a select"

var tickSources = []tickSource{
	{name: "Ticks", peer: tickerName, run: func(ctx context.Context, period time.Duration, body func() bool) error {
		for _, err := range ticker.Ticks(ctx, ticker.Every(period)) {
			if err != nil || !body() {
				return err
			}
		}
		return nil
	}},
	{name: tickerName, run: func(_ context.Context, period time.Duration, body func() bool) error {
		for range time.Tick(period) {
			if !body() {
				break
			}
		}
		return nil
	}},
	{name: "Chan", peer: selectName, run: func(ctx context.Context, period time.Duration, body func() bool) error {
		ticks, err := ticker.Chan(ctx, ticker.Every(period))
		if err == nil {
			receive(ctx, ticks, body)
		}
		return err
	}},
	{name: selectName, run: func(ctx context.Context, period time.Duration, body func() bool) error {
		receive(ctx, time.Tick(period), body)
		return nil
	}},
}

func receive[T any](ctx context.Context, ticks <-chan T, body func() bool) {
	for {
		select {
		case <-ticks:
			if !body() {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// runAlone runs the source with a context of its own, as a program with a loop for each client would.
func (s tickSource) runAlone(period time.Duration, body func() bool) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	return s.run(ctx, period, body)
}

// tickTable returns a table with a row for each of tickSources, whose figures come from measure. It calls targets with the name of
// each of takt's sources, and the name of that source's peer.
func tickTable(title string, columns []column, measure func(tickSource, time.Duration) (figures, error),
	targets func(ours, peer string) []target,
) table {
	t := table{title: title, columns: columns}
	for _, s := range tickSources {
		inChild := func(d time.Duration) (figures, error) { return measure(s, d) }
		t.contenders = append(t.contenders, contender{name: s.name, inChild: inChild, unprivileged: true})
		if s.peer != "" {
			t.targets = append(t.targets, targets(s.name, s.peer)...)
		}
	}
	return t
}

// ratioTarget returns a target: the figure called name of the contender ours must be at most bound times that of peer.
func ratioTarget(name, ours, peer string, bound float64) target {
	return atMost(fmt.Sprintf("%s, %s / peer", name, ours), ratio(name, ours, peer), bound, times)
}

var _ = register(suite{
	name:   "ticks",
	about:  "Ticks and Chan beside time.Ticker, in an idle program",
	rounds: 7, // the CPU time of a wake-up varies by a third from run to run
	tables: []table{
		idleTicksTable(100 * time.Millisecond), idleTicksTable(time.Second / 60), idleTicksTable(time.Second / 333),
		idleTicksTable(time.Millisecond), idleTicksTable(fastPeriod),
	},
})

func idleTicksTable(period time.Duration) table {
	measure := func(s tickSource, d time.Duration) (figures, error) { return s.measure(period, d) }
	columns := []column{{"served", percent}, {"gap error p50", nanoseconds}, {"CPU", finePercent}}
	return tickTable(fmt.Sprint("every ", period), columns, measure, func(ours, peer string) []target {
		if period == fastPeriod {
			return []target{atLeast("served by "+ours, figure(ours, "served"), 0.97, percent)}
		}
		return []target{
			atLeast("gap error p50, peer / "+ours, ratio("gap error p50", peer, ours), 10, times),
			ratioTarget("CPU", ours, peer, 1.25),
		}
	})
}

// measure runs one loop at period for d, counted from its first tick. It returns the fraction of ticks served, the median difference
// between a gap and the period, and the CPU use.
func (s tickSource) measure(period, d time.Duration) (figures, error) {
	t := newTickCounter(d, period)
	gapErrors := make([]float64, 0, d/period+2)
	var cpuFrom time.Duration
	err := s.runAlone(period, func() bool {
		previous := t.last
		open := t.call()
		if previous == 0 {
			cpuFrom = cpuTime()
		} else {
			gapErrors = append(gapErrors, float64((t.last.Sub(previous) - period).Abs()))
		}
		return open
	})
	cpu := cpuTime() - cpuFrom
	return figures{
		"served":        1 - t.figures()["missed"],
		"gap error p50": percentiles(gapErrors)["p50"],
		"CPU":           cpu.Seconds() / t.last.Sub(t.first).Seconds(),
	}, err
}

var _ = register(suite{
	name:   "ticks-busy",
	about:  "Ticks and Chan beside time.Ticker, in a busy program",
	rounds: 3,
	tables: busyTicksTables(),
})

func busyTicksTables() (tables []table) {
	for _, load := range []programLoad{twoBusy, allBusy, churn, httpService} {
		for _, period := range []time.Duration{time.Second / 60, time.Millisecond} {
			tables = append(tables, busyTicksTable(load, period))
		}
	}
	return tables
}

func busyTicksTable(load programLoad, period time.Duration) table {
	measure := func(s tickSource, d time.Duration) (figures, error) {
		return load.during(func(d time.Duration) (figures, error) { return s.measure(period, d) })(d)
	}
	columns := []column{{"served", percent}}
	if load.name == httpService.name {
		columns = append(columns, column{"round trips", count})
	}
	return tickTable(fmt.Sprintf("every %v, %s", period, load.name), columns, measure, func(ours, peer string) []target {
		targets := []target{atMost("served, peer less "+ours, excess("served", peer, ours), 0.03, percent)}
		if load.name == httpService.name {
			targets = append(targets, atLeast("round trips, "+ours+" / peer", ratio("round trips", ours, peer), 0.97, times))
		}
		return targets
	})
}

var _ = register(suite{
	name:     "ticks-body",
	about:    "how long a body takes that depends on other goroutines, at 1 kHz",
	rounds:   3,
	duration: time.Second,
	tables:   []table{bodyTable("50 channel round trips", roundTrips), bodyTable("50 turns at a contended mutex", contendedMutex)},
})

// roundTrips starts a goroutine, and returns a loop body that exchanges 50 messages with it.
func roundTrips() (body func()) {
	ask, answer := make(chan int), make(chan int)
	go func() {
		for n := range ask {
			answer <- n
		}
	}()
	return func() {
		for n := range 50 {
			ask <- n
			<-answer
		}
	}
}

// contendedMutex returns a loop body that competes with another goroutine for a mutex. Each locks the mutex 50 times, for 5 µs.
func contendedMutex() (body func()) {
	var mutex sync.Mutex
	contend := func() {
		for range 50 {
			mutex.Lock()
			for begin := time.Now(); time.Since(begin) < 5*time.Microsecond; {
			}
			mutex.Unlock()
		}
	}
	return func() {
		var other sync.WaitGroup
		other.Go(contend)
		contend()
		other.Wait()
	}
}

// bodyTable returns a table of how long the loop body from newBody takes under each tickSource.
func bodyTable(title string, newBody func() func()) table {
	measure := func(s tickSource, d time.Duration) (figures, error) {
		body := newBody()
		var lengths []float64
		end := time.Now().Add(d)
		err := s.runAlone(time.Millisecond, func() bool {
			begin := time.Now()
			body()
			lengths = append(lengths, float64(time.Since(begin)))
			return begin.Before(end)
		})
		return percentiles(lengths), err
	}
	return tickTable(title, []column{{"p50", nanoseconds}}, measure, func(ours, peer string) []target {
		return []target{ratioTarget("p50", ours, peer, 1.5)}
	})
}

var _ = register(suite{
	name:   "ticks-many",
	about:  "a loop for each of many clients",
	rounds: 3,
	tables: []table{
		manyLoops{200, time.Second / 60, false}.table(),
		manyLoops{200, time.Second / 60, true}.table(),
		manyLoops{200, time.Millisecond, false}.table(),
		manyLoops{200, 1500 * time.Microsecond, true}.table(),
		manyLoops{3000, 200 * time.Millisecond, true}.table(),
		manyLoops{10_000, time.Second, false}.table(),
		manyLoops{100_000, time.Second, false}.table(),
		manyLoops{100_000, 500 * time.Millisecond, true}.table(),
	},
})

// A manyLoops describes many loops that start together, each on its own goroutine.
type manyLoops struct {
	loops         int
	period        time.Duration
	randomPeriods bool // whether each loop gets a random period between period and 2*period
}

func (m manyLoops) table() table {
	title := fmt.Sprintf("%d, every %v", m.loops, m.period)
	if m.randomPeriods {
		title += fmt.Sprint(" to ", 2*m.period)
	}
	columns := []column{{"ticks a second", hundredths}, {"CPU", percent}, {"threads", count}, {"descriptors", count}}
	return tickTable(title, columns, m.measure, func(ours, peer string) []target {
		return []target{ratioTarget("CPU", ours, peer, 1.5), atMost("threads, "+ours+" less peer", excess("threads", ours, peer), 0, count)}
	})
}

func (m manyLoops) measure(s tickSource, d time.Duration) (figures, error) {
	var ticks atomic.Int64
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the same periods for every contender
	for range m.loops {
		period := m.period
		if m.randomPeriods {
			period += time.Duration(random.Int64N(int64(m.period)))
		}
		background(func() error { return s.runAlone(period, func() bool { return ticks.Add(1) > 0 }) })
	}
	time.Sleep(2*m.period + 300*time.Millisecond) // wait until every loop has had a tick
	from := cpuTime()
	before := ticks.Load()
	time.Sleep(d)
	f := figures{
		"CPU":            (cpuTime() - from).Seconds() / d.Seconds(),
		"ticks a second": float64(ticks.Load()-before) / d.Seconds(),
		"threads":        float64(pprof.Lookup("threadcreate").Count()),
	}
	descriptors, err := os.ReadDir("/proc/self/fd")
	f["descriptors"] = float64(len(descriptors))
	if err != nil {
		return nil, err
	}
	return f, serviceFailure()
}
