package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/takt/takt/internal/report"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const measureAbout = `Usage: jitter [flags]

Measures how late this machine wakes a thread, and whether that passes.
A default that the kernel refuses falls back, and the report says so; a flag
that it refuses is an error.`

const measureExamples = `Examples:
  jitter --period 50us
  sudo jitter --period 50us --cpus 1 --spin auto
  sudo jitter --duration 12h --limit max=100us --limit missed=0 --json run.json

Exit codes: 0 pass, or no limits; 1 an error, or incomplete with limits; 3 fail.`

func settingFlags(f flags, c *jitter.Config) {
	c.Rate, c.Duration = ticker.Every(200*time.Microsecond), 10*time.Second
	value(f, &c.Rate, "period", ticker.ParseRate, "`time` between deadlines, or a rate: 50us, 44.1kHz, 30/s (default 200us)")
	value(f, &c.Duration, "duration", units.ParseDuration, "`time` to measure: 10s, 12h, 2d; 0 runs until interrupted (default 10s)")
	value(f, &c.CPUs, "cpus", parseCPUs, "`list` such as 0,2-5, or all; one pinned thread each (default: those inherited)")
	value(f, &c.Policy, "policy", word[rt.Policy], "scheduling `policy`: fifo, rr or other (default fifo)")
	value(f, &c.Priority, "priority", parsePriority, "real-time priority, a `number` from 1 to 99 (default 80)")
	value(f, &c.Spin, "spin", parseSpin, "`time` to busy-wait before each deadline, or auto (default 0)")
	value(f, &c.Slack, "slack", units.ParseDuration, "timer slack, a `time`; real-time policies have none (default 1ns)")
	value(f, &c.CStates, "cstates", word[jitter.CStates], "`mode` for idle states: keep, or hold /dev/cpu_dma_latency (default hold)")
	value(f, &c.Method, "method", word[jitter.Method], "`way` to wait: absolute, callback (ticker.Loop), relative or ticker (time.Ticker) (default absolute)")
	value(f, &c.Work, "work", units.ParseDuration, "fixed computing for each cycle: the `time` it takes at best speed")
	limitFlag(f, &c.Limits)
}

func measure(ctx context.Context, e env, args []string) (int, error) {
	var c jitter.Config
	f := newFlags("jitter", measureAbout, measureExamples)
	settingFlags(f, &c)
	out := newOutputs(f, "json")
	version := f.Bool("version", false, "print the version")
	if err := f.parse(e, args, 0); err != nil {
		return exitError, err
	}
	if *version {
		_, err := fmt.Fprintf(e.stdout, "jitter %s %s %s/%s\n", jitter.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return exitOK, err
	}
	if err := c.Validate(); err != nil {
		return exitError, err
	}
	if err := out.open(ctx, e); err != nil {
		return exitError, err
	}
	run, err := jitter.Start(ctx, c)
	if err != nil {
		return exitError, err
	}
	report.Follow(run, c.Duration, out.text)
	result, err := run.Wait()
	result.Command = e.args
	return exitCode(result.Verdict, len(c.Limits) > 0), errors.Join(err, out.write(renderers{
		"text": func(w io.Writer) error { return report.Text(w, result) },
		"json": func(w io.Writer) error { return report.JSON(w, result) },
	}))
}
