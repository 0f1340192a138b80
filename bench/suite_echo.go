package main

import (
	"errors"
	"fmt"
	"runtime"
	"time"
)

const (
	echoPeriod = 100 * time.Microsecond
	aloneName  = "no loop"
)

var _ = register(suite{
	name:   "echo",
	about:  "what loops cost the rest of their program: a TCP echo on loopback",
	rounds: 3,
	tables: []table{
		echoTable(1, atLeast("round trips, zero Loop / no loop", ratio("round trips", zeroName, aloneName), 0.7, percent)),
		echoTable(2),
	},
})

// echoTable returns a table in which the given number of loops run beside a TCP echo, with GOMAXPROCS set to the same number.
func echoTable(loops int, targets ...target) table {
	beside := func(measure func(time.Duration) (figures, error)) func(time.Duration) (figures, error) {
		return func(d time.Duration) (figures, error) {
			runtime.GOMAXPROCS(loops)
			return tcpEcho.during(measure)(d)
		}
	}
	alone := func(d time.Duration) (figures, error) {
		time.Sleep(d)
		return figures{}, nil
	}
	return table{
		title:   fmt.Sprintf("GOMAXPROCS %d, and as many loops at %v", loops, echoPeriod),
		note:    "Round trips are per second. Missed ticks are those of one loop.",
		columns: []column{{"round trips", count}, {"missed", percent}},
		contenders: []contender{
			{name: aloneName, inChild: beside(alone), unprivileged: true},
			{name: zeroName, inChild: beside(zeroLoop.copies(loops).measureAt(echoPeriod)), unprivileged: true},
			{name: plainName, inChild: beside(lockedLoop.copies(loops).measureAt(echoPeriod)), unprivileged: true},
			{name: "time.Ticker", inChild: beside(timeTicker.copies(loops).measureAt(echoPeriod)), unprivileged: true},
		},
		targets: targets,
	}
}

// copies returns a loop that runs n copies of p at once, and counts the calls of only one copy.
func (p periodicLoop) copies(n int) periodicLoop {
	return func(t *tickCounter) error {
		others := make(chan error)
		for range n - 1 {
			go func() { others <- p(newTickCounter(t.window, t.period)) }()
		}
		err := p(t)
		for range n - 1 {
			err = errors.Join(err, <-others)
		}
		return err
	}
}
