package main

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

var _ = register(suite{
	name:     "slow",
	about:    "what a slow loop costs an idle program, beside time.Ticker",
	rounds:   3,
	duration: 5 * time.Second,
	tables:   []table{slowTable(100 * time.Millisecond), slowTable(time.Second)},
})

// slowTable returns a table of the process's CPU time and context switches per tick, for a loop with the given period.
func slowTable(period time.Duration) table {
	const cpu, switches = "CPU a tick", "context switches a tick"
	measure := func(p periodicLoop) func(time.Duration) (figures, error) {
		return func(d time.Duration) (figures, error) {
			var usage []unix.Rusage
			t := newTickCounter(d, period)
			t.onCall = func() {
				usage = append(usage, unix.Rusage{})
				_ = unix.Getrusage(unix.RUSAGE_SELF, &usage[len(usage)-1]) // cannot fail
			}
			usage = slices.Grow(usage, int(d/period)+2)
			err := p(t)
			if err != nil {
				return nil, err
			}
			first, last, ticks := usage[0], usage[len(usage)-1], float64(len(usage)-1)
			return figures{
				cpu:      float64(last.Utime.Nano()+last.Stime.Nano()-first.Utime.Nano()-first.Stime.Nano()) / ticks,
				switches: float64(last.Nvcsw+last.Nivcsw-first.Nvcsw-first.Nivcsw) / ticks,
			}, nil
		}
	}
	return table{
		title:   fmt.Sprint("every ", period),
		columns: []column{{cpu, nanoseconds}, {switches, hundredths}},
		contenders: []contender{
			{name: zeroName, inChild: measure(zeroLoop), unprivileged: true},
			{name: tickerName, inChild: measure(timeTicker), unprivileged: true},
		},
		targets: []target{
			atMost("CPU, zero Loop / time.Ticker", ratio(cpu, zeroName, tickerName), 1.5, times),
			atMost("context switches, zero Loop / time.Ticker", ratio(switches, zeroName, tickerName), 1.5, times),
		},
	}
}
