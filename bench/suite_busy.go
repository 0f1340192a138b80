package main

import (
	"fmt"
	"slices"
	"time"
)

const (
	zeroName      = "zero Loop"
	exclusiveName = "exclusive, SpinAuto"
	realTimeName  = "exclusive, SpinAuto, FIFO"
	plainName     = "plain locked loop"
)

var _ = register(suite{
	name:   "busy",
	about:  "missed ticks inside a busy program, beside time.Ticker and a plain locked loop",
	rounds: 3,
	needs:  []need{realTime, twoCPUs},
	tables: []table{
		busyTable(fastPeriod, idle),
		busyTable(fastPeriod, service, atMost("missed by the zero Loop", figure(zeroName, "missed"), 0.03, percent)),
		busyTable(fastPeriod, twoBusy,
			atMost("missed under FIFO", figure(realTimeName, "missed"), 0.02, percent),
			atMost("missed by the zero Loop", figure(zeroName, "missed"), 0.1, percent),
			atLeast("missed, plain locked loop / zero Loop", ratio("missed", plainName, zeroName), 4, times)),
		busyTable(fastPeriod, allBusy),
		busyTable(fastPeriod, churn, atLeast("missed, time.Ticker / FIFO", ratio("missed", "time.Ticker", realTimeName), 6, times)),
		busyTable(fastPeriod, roomyChurn),
		busyTable(time.Millisecond, service),
		busyTable(time.Millisecond, twoBusy),
		busyTable(time.Millisecond, churn),
	},
})

var tallyColumns = []column{{"missed", percent}, {"p99", nanoseconds}, {"longest stall", nanoseconds}}

var _ = register(suite{
	name:     "http",
	about:    "missed ticks inside a saturated HTTP service, and the requests that it still answers",
	rounds:   3,
	duration: 5 * time.Second,
	needs:    []need{realTime, twoCPUs},
	tables:   []table{httpTable()},
})

func httpTable() table {
	t := busyTable(fastPeriod, httpService, atMost("p99, exclusive / zero Loop", ratio("p99", exclusiveName, zeroName), 1, times))
	t.columns = slices.Concat(t.columns, []column{{"round trips", count}})
	return t
}

func busyTable(period time.Duration, n neighbour, targets ...target) table {
	return table{
		title:   fmt.Sprintf("%v, %s", period, n.name),
		columns: tallyColumns,
		contenders: []contender{
			{name: zeroName, inChild: n.around(zeroLoop.at(period)), unprivileged: true},
			{name: exclusiveName, inChild: n.around(exclusiveLoop.at(period)), unprivileged: true},
			{name: realTimeName, inChild: n.around(realTimeLoop.at(period))},
			{name: plainName, inChild: n.around(lockedLoop.at(period)), unprivileged: true},
			{name: "time.Ticker", inChild: n.around(timeTicker.at(period)), unprivileged: true},
		},
		targets: targets,
	}
}

var _ = register(suite{
	name:     "minute",
	about:    "the longest stall of a callback in a minute",
	rounds:   1,
	duration: time.Minute,
	needs:    []need{realTime, twoCPUs},
	tables: []table{{
		title:   "50µs, " + churn.name,
		note:    "This includes the machine's own stalls.",
		columns: tallyColumns,
		contenders: []contender{
			{name: realTimeName, inChild: churn.around(realTimeLoop.at(fastPeriod))},
			{name: isolatedRealTimeName, inChild: churn.around(isolatedRealTimeLoop)},
			{name: isolatedRealTimeName + inIdleProgram, inChild: idle.around(isolatedRealTimeLoop)},
		},
		targets: []target{
			atMost("longest stall", figure(realTimeName, "longest stall"), 20e6, nanoseconds),
			atMost("longest stall, isolated", figure(isolatedRealTimeName, "longest stall"), 1e6, nanoseconds),
		},
	}},
})
