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

func isolateTable(load programLoad) table {
	const allowance = 0.01 // the fraction of ticks that the load may add to those missed when idle
	return table{
		title:   fmt.Sprintf("%v, %s", fastPeriod, load.name),
		columns: missedTickColumns,
		contenders: []contender{
			{name: isolatedName, inChild: load.during(isolatedLoop), unprivileged: true},
			{name: isolatedName + inIdleProgram, inChild: idle.during(isolatedLoop), unprivileged: true},
			{name: isolatedRealTimeName, inChild: load.during(isolatedRealTimeLoop)},
			{name: isolatedRealTimeName + inIdleProgram, inChild: idle.during(isolatedRealTimeLoop)},
			{name: plainName, inChild: load.during(lockedLoop.measureAt(fastPeriod)), unprivileged: true},
			{name: "time.Ticker", inChild: load.during(timeTicker.measureAt(fastPeriod)), unprivileged: true},
		},
		targets: []target{
			atMost("missed over idle, exclusive", excess("missed", isolatedName, isolatedName+inIdleProgram), allowance, percent),
			atMost("missed over idle, FIFO", excess("missed", isolatedRealTimeName, isolatedRealTimeName+inIdleProgram), allowance, percent),
		},
	}
}

// runJob runs job for d, and returns the figures that it sets before it stops. Meanwhile it receives whatever the job sends.
func runJob(job *isolate.Job[struct{}, jobFigures], thread rt.Config, d time.Duration) (jobFigures, error) {
	ctx := context.Background()
	p, err := job.Start(ctx, isolate.Config{Spin: ticker.SpinAuto, Thread: thread, Args: []string{d.String()}})
	if err != nil {
		return jobFigures{}, err
	}
	for err == nil {
		_, err = p.Receive(ctx)
	}
	if err := p.Wait(); err != nil {
		return jobFigures{}, err
	}
	result, ok := p.Latest()
	if !ok {
		return jobFigures{}, errors.New("the job ended without its figures")
	}
	if p.Dropped() > 0 {
		return jobFigures{}, fmt.Errorf("the job dropped %d values", p.Dropped())
	}
	return result, nil
}

// A jobFigures holds the figures that a job returns to its parent. It is also the 40-byte value that valueJob sends.
type jobFigures struct{ Missed, P99, LongestStall, PerValue, Allocations float64 }

type jobChild = isolate.Child[struct{}, jobFigures]

// missedTicksJob runs a [tickCounter] at fastPeriod in an isolated process, for the duration in its first argument.
var missedTicksJob = isolate.Define("missed ticks", func(c *jobChild) error {
	d, err := time.ParseDuration(c.Args[0])
	if err != nil {
		return err
	}
	t := newTickCounter(d, fastPeriod)
	c.Defer(func() error {
		f := t.figures()
		c.Set(jobFigures{Missed: f["missed"], P99: f["p99"], LongestStall: f["longest stall"]})
		return nil
	})
	_, err = c.Loop.Add(t.task())
	return err
})

// isolated returns a function that runs missedTicksJob with the given thread settings, and returns its figures.
func isolated(thread rt.Config) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		result, err := runJob(missedTicksJob, thread, d)
		return figures{"missed": result.Missed, "p99": result.P99, "longest stall": result.LongestStall}, err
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
	result, err := runJob(valueJob, rt.Config{Exclusive: true}, d)
	return figures{"per value": result.PerValue, "allocations": result.Allocations}, err
}

// valueJob measures the mean time and allocations of Child.Send, for the duration in its first argument.
var valueJob = isolate.Define("value", func(c *jobChild) error {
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
		c.Send(jobFigures{})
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
		// Round down to whole allocations per value, as package testing does, because the runtime makes a few of its own.
		allocations := int64(after.Mallocs-before.Mallocs) / sent
		c.Set(jobFigures{PerValue: float64(total) / float64(counted), Allocations: float64(allocations)})
		return ticker.Stop
	}})
	return err
})
