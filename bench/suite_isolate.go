package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

const (
	isolatedName         = "isolated, exclusive"
	isolatedRealTimeName = "isolated, FIFO"
	inIdleProgram        = ", idle program"
)

var (
	isolatedLoop         = isolated(rt.Config{Exclusive: true})
	isolatedRealTimeLoop = isolated(rt.Config{Priority: priority})
)

var _ = register(suite{
	name:   "isolate",
	about:  "missed ticks of a job in a process of its own, beside the same job in an idle program",
	rounds: 3,
	needs:  []need{realTime, twoCPUs},
	tables: []table{isolateTable(churn), isolateTable(allBusy), isolateTable(httpService), isolateTable(bigHeap), valueTable},
})

func isolateTable(n neighbour) table {
	const allowance = 0.01 // of the ticks
	return table{
		title:   fmt.Sprintf("%v, %s", fastPeriod, n.name),
		columns: tallyColumns,
		contenders: []contender{
			{name: isolatedName, inChild: n.around(isolatedLoop), unprivileged: true},
			{name: isolatedName + inIdleProgram, inChild: idle.around(isolatedLoop), unprivileged: true},
			{name: isolatedRealTimeName, inChild: n.around(isolatedRealTimeLoop)},
			{name: isolatedRealTimeName + inIdleProgram, inChild: idle.around(isolatedRealTimeLoop)},
			{name: plainName, inChild: n.around(lockedLoop.at(fastPeriod)), unprivileged: true},
			{name: "time.Ticker", inChild: n.around(timeTicker.at(fastPeriod)), unprivileged: true},
		},
		targets: []target{
			atMost("missed over idle, exclusive", excess("missed", isolatedName, isolatedName+inIdleProgram), allowance, percent),
			atMost("missed over idle, FIFO", excess("missed", isolatedRealTimeName, isolatedRealTimeName+inIdleProgram), allowance, percent),
		},
	}
}

// runJob starts a job that takes a duration, and returns the figures that it sets before it stops.
// Meanwhile it receives whatever the job sends.
func runJob(job *isolate.Job[struct{}, outcome], thread rt.Config, d time.Duration) (outcome, error) {
	ctx := context.Background()
	p, err := job.Start(ctx, isolate.Config{Spin: ticker.SpinAuto, Thread: thread, Args: []string{d.String()}})
	if err != nil {
		return outcome{}, err
	}
	for err == nil {
		_, err = p.Receive(ctx)
	}
	if err := p.Wait(); err != nil {
		return outcome{}, err
	}
	result, ok := p.Latest()
	if !ok {
		return outcome{}, errors.New("the job ended without its figures")
	}
	if p.Dropped() > 0 {
		return outcome{}, fmt.Errorf("the job dropped %d values", p.Dropped())
	}
	return result, nil
}

// An outcome holds a job's figures. It is also the value, of 40 bytes, whose cost is measured.
type outcome struct{ Missed, P99, LongestStall, PerValue, Allocations float64 }

type jobSide = isolate.Child[struct{}, outcome]

var tallyJob = isolate.Define("tally", func(c *jobSide) error {
	d, err := time.ParseDuration(c.Args[0])
	if err != nil {
		return err
	}
	t := newTally(d, fastPeriod)
	c.Defer(func() error {
		f := t.figures()
		c.Set(outcome{Missed: f["missed"], P99: f["p99"], LongestStall: f["longest stall"]})
		return nil
	})
	_, err = c.Loop.Add(t.task())
	return err
})

func isolated(thread rt.Config) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		o, err := runJob(tallyJob, thread, d)
		return figures{"missed": o.Missed, "p99": o.P99, "longest stall": o.LongestStall}, err
	}
}

const sendName = "Child.Send"

var valueTable = table{
	title:      "a value of 40 bytes from child to parent, every 50µs",
	note:       "This is the mean time in the child, less that of reading the clock. Intervals over 5 µs were interrupted, and are left out.",
	columns:    []column{{"per value", nanoseconds}, {"allocations", hundredths}},
	contenders: []contender{{name: sendName, inChild: costOfValue, unprivileged: true}},
	targets: []target{
		atMost("time", figure(sendName, "per value"), 50, nanoseconds),
		atMost("allocations", figure(sendName, "allocations"), 0, hundredths),
	},
}

func costOfValue(d time.Duration) (figures, error) {
	o, err := runJob(valueJob, rt.Config{Exclusive: true}, d)
	return figures{"per value": o.PerValue, "allocations": o.Allocations}, err
}

var valueJob = isolate.Define("value", func(c *jobSide) error {
	const interrupted = 5 * time.Microsecond
	d, err := time.ParseDuration(c.Args[0])
	if err != nil {
		return err
	}
	var total time.Duration
	var sent, counted int64
	var before, after runtime.MemStats
	_, err = c.Loop.Add(ticker.Task{Rate: ticker.Every(fastPeriod), Do: func(ticker.Tick) error {
		if sent == 0 {
			runtime.ReadMemStats(&before)
		}
		first := rt.Now()
		second := rt.Now()
		c.Send(outcome{})
		third := rt.Now()
		sent++
		if third.Sub(first) < interrupted {
			total += third.Sub(second) - second.Sub(first)
			counted++
		}
		if sent < int64(d/fastPeriod) {
			return nil
		}
		runtime.ReadMemStats(&after)
		// Whole allocations for each value, as package testing counts them: the runtime makes a few of its own.
		allocations := int64(after.Mallocs-before.Mallocs) / sent
		c.Set(outcome{PerValue: float64(total) / float64(counted), Allocations: float64(allocations)})
		return ticker.Stop
	}})
	return err
})
