package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

const (
	spinPacerName = "Pacer, SpinAuto"
	queueName     = "Queue, SpinAuto"
	fifoQueueName = "Queue, SpinAuto, FIFO"
)

// senders lists takt's senders first, and then the peers.
var senders = []struct {
	name string
	send sender
}{
	{"Pacer", pacerSender(0)},
	{spinPacerName, pacerSender(ticker.SpinAuto)},
	{queueName, queueSender(ticker.SpinAuto, rt.Config{})},
	{fifoQueueName, queueSender(ticker.SpinAuto, rt.Config{Priority: priority})},
	{"Queue", queueSender(0, rt.Config{})},
	{"x/time/rate, burst 1", rateSender(0)},
	{"x/time/rate, burst of 50 ms", rateSender(50 * time.Millisecond)},
	{"uber ratelimit", uberSender},
}

// firstPeer is the index of the first peer in senders.
const firstPeer = 5

// sendContenders returns a contender for each of senders. measure returns the function that measures one sender.
func sendContenders(measure func(sender) func(time.Duration) (figures, error)) (list []contender) {
	for _, s := range senders {
		list = append(list, contender{name: s.name, inChild: measure(s.send), unprivileged: s.name != fifoQueueName})
	}
	return list
}

// belowPeers returns a target for the figure called name: the lowest value among the peers must be at least bound times the value of the
// contender ours.
func belowPeers(name, ours string, bound float64) target {
	return atLeast(fmt.Sprintf("%s, best peer / %s", name, ours), func(r results) float64 {
		best := math.Inf(1)
		for _, peer := range senders[firstPeer:] {
			best = min(best, ratio(name, peer.name, ours)(r))
		}
		return best
	}, bound, times)
}

// rateWithin returns a target for each named contender: its rate must be off by at most the fraction bound.
func rateWithin(bound float64, names ...string) (list []target) {
	for _, name := range names {
		list = append(list, atMost("rate error, "+name, figure(name, "rate error"), bound, finePercent))
	}
	return list
}

func sendTable(gap time.Duration, load programLoad, targets []target) table {
	return table{
		title:      fmt.Sprintf("every %v, %s", gap, load.name),
		columns:    []column{{"p50", nanoseconds}, {"p90", nanoseconds}, {"p99", nanoseconds}, {"rate", percent}, {"CPU", percent}},
		contenders: sendContenders(func(s sender) func(time.Duration) (figures, error) { return load.during(s.measureAt(gap)) }),
		targets:    targets,
	}
}

var (
	idleTargets  = append(rateWithin(0.005, spinPacerName, queueName), belowPeers("p90", spinPacerName, 20))
	churnTargets = append(
		rateWithin(0.005, queueName, fifoQueueName),
		belowPeers("p99", fifoQueueName, 20),
		belowPeers("p99", queueName, 3),
	)
)

var _ = register(suite{
	name:     "send",
	about:    "gap error of 1316-byte UDP packets on loopback, as the receiving kernel stamps them; CPU is the whole program's",
	rounds:   3,
	duration: time.Second,
	needs:    []need{realTime, twoCPUs},
	tables: []table{
		sendTable(time.Millisecond, idle, idleTargets),
		sendTable(fastPeriod, idle, idleTargets),
		sendTable(time.Millisecond, churn, churnTargets),
		sendTable(fastPeriod, churn, churnTargets),
	},
})

var _ = register(suite{
	name:     "rate",
	about:    "the rate reached over ten seconds",
	rounds:   1,
	duration: 10 * time.Second,
	needs:    []need{realTime, twoCPUs},
	tables: []table{{
		title:   "every 50µs; the queues beside " + churn.name,
		columns: []column{{"rate error", finePercent}},
		contenders: []contender{
			{name: spinPacerName, inChild: senders[1].send.measureAt(fastPeriod), unprivileged: true},
			{name: queueName, inChild: churn.during(senders[2].send.measureAt(fastPeriod)), unprivileged: true},
			{name: fifoQueueName, inChild: churn.during(senders[3].send.measureAt(fastPeriod))},
		},
		targets: rateWithin(0.0005, spinPacerName, queueName, fifoQueueName),
	}},
})

var _ = register(suite{
	name:     "fastest",
	about:    "the highest even rate",
	rounds:   1,
	duration: 5 * time.Second,
	needs:    []need{realTime, twoCPUs},
	tables: []table{{
		title: "idle",
		note: "Rates rise in steps of 1, 2, 5 until one fails twice. " +
			"Even means within 0.5% of the rate, with nine gaps in ten within a quarter of the ideal.",
		columns:    []column{{"packets a second", count}, {"CPU", percent}},
		contenders: sendContenders(func(s sender) func(time.Duration) (figures, error) { return s.fastest }),
	}},
})

// fastest returns the highest rate at which s sends evenly, and the CPU use at that rate. Each rate gets two tries, of d/10 each.
func (s sender) fastest(d time.Duration) (figures, error) {
	best := figures{"packets a second": 0, "CPU": 0}
	for _, perSecond := range []time.Duration{100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5} {
		gap := time.Second / perSecond
		for tries := 0; best["packets a second"] < float64(perSecond); tries++ {
			if tries == 2 {
				return best, nil
			}
			f, err := s.measureAt(gap)(d / 10)
			if err != nil {
				return nil, err
			}
			if f["rate error"] <= 0.005 && f["p90"] <= float64(gap/4) {
				best = figures{"packets a second": float64(perSecond), "CPU": f["CPU"]}
			}
		}
	}
	return best, nil
}

var _ = register(suite{
	name:     "wait",
	about:    "a Wait that need not sleep",
	duration: time.Second,
	tables: []table{{
		title:   "one goroutine",
		columns: []column{{"per call", nanoseconds}, {"allocations", hundredths}},
		contenders: []contender{
			{name: "Pacer", inChild: func(d time.Duration) (figures, error) {
				p, err := pace.New(pace.Config{Rate: ticker.PerSecond(1e12)})
				if err != nil {
					return nil, err
				}
				return waitCost(d, p.Wait)
			}},
			{name: "x/time/rate", inChild: func(d time.Duration) (figures, error) {
				return waitCost(d, rate.NewLimiter(1e12, 1000).WaitN)
			}},
		},
		targets: []target{atMost("Pacer / x/time/rate", ratio("per call", "Pacer", "x/time/rate"), 1, times)},
	}},
})

// waitCost calls wait in a loop for d, and returns the time and allocations per call.
func waitCost(d time.Duration, wait func(context.Context, int) error) (figures, error) {
	var cost costMeter
	calls := 0
	const batch = 4096 // calls between two readings of the clock, so that reading it adds almost nothing
	cost.start()
	for ; calls%batch != 0 || time.Since(cost.from) < d; calls++ {
		if err := wait(context.Background(), 1); err != nil {
			return nil, err
		}
	}
	return cost.perCall(calls), nil
}
