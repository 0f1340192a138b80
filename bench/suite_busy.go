package main

import (
	"fmt"
	"slices"
	"time"
)

// These are the names of the rows. The "zero Loop" is the zero value of ticker.Loop, and the "plain locked loop" is [lockedLoop].
const (
	zeroName      = "zero Loop"
	exclusiveName = "exclusive, SpinAuto"
	realTimeName  = "exclusive, SpinAuto, FIFO"
	tickerName    = "time.Ticker"
	plainName     = "plain locked loop"
)

var _ = register(suite{
	name:   "busy",
	about:  "missed ticks inside a busy program, beside time.Ticker and a plain locked loop",
	rounds: 3,
	needs:  []need{realTime, twoCPUs},
	tables: []table{
		busyTable(fastPeriod, idle),
		busyTable(fastPeriod, steadyAllocation, atMost("missed by the zero Loop", figure(zeroName, "missed"), 0.03, percent)),
		busyTable(fastPeriod, twoBusy,
			atMost("missed under FIFO", figure(realTimeName, "missed"), 0.02, percent),
			atMost("missed by the zero Loop", figure(zeroName, "missed"), 0.1, percent),
			atLeast("missed, plain locked loop / zero Loop", ratio("missed", plainName, zeroName), 4, times)),
		busyTable(fastPeriod, allBusy, atMost("missed by the exclusive loop", figure(exclusiveName, "missed"), 0.02, percent)),
		busyTable(fastPeriod, churn, atLeast("missed, time.Ticker / FIFO", ratio("missed", tickerName, realTimeName), 6, times)),
		busyTable(fastPeriod, highGOGCChurn),
		busyTable(time.Millisecond, steadyAllocation),
		busyTable(time.Millisecond, twoBusy),
		busyTable(time.Millisecond, churn),
	},
})

var _ = register(suite{
	name:   "zero",
	about:  "missed ticks of the zero Loop, at three periods in five programs, beside time.Ticker",
	rounds: 3,
	tables: zeroTables(),
})

func zeroTables() (tables []table) {
	for _, load := range []programLoad{idle, twoBusy, allBusy, churn, httpService} {
		t := table{title: load.name, columns: missedTickColumns}
		for _, period := range []time.Duration{fastPeriod, time.Millisecond, 16 * time.Millisecond} {
			ours := fmt.Sprint(zeroName, ", ", period)
			peer := fmt.Sprint(tickerName, ", ", period)
			t.contenders = append(t.contenders,
				contender{name: ours, inChild: load.during(zeroLoop.measureAt(period)), unprivileged: true},
				contender{name: peer, inChild: load.during(timeTicker.measureAt(period)), unprivileged: true},
			)
			t.targets = append(t.targets, atMost(fmt.Sprint("missed beyond time.Ticker, ", period), excess("missed", ours, peer), 0, percent))
			if load.name == twoBusy.name {
				t.targets = append(t.targets, atMost(fmt.Sprint("missed, ", period), figure(ours, "missed"), 0.08, percent))
			}
		}
		tables = append(tables, t)
	}
	return tables
}

var missedTickColumns = []column{{"missed", percent}, {"p99", nanoseconds}, {"longest stall", nanoseconds}}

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

// busyTable returns a table of the ticks that each kind of loop misses at period, while load runs in the same process.
func busyTable(period time.Duration, load programLoad, targets ...target) table {
	return table{
		title:   fmt.Sprintf("%v, %s", period, load.name),
		columns: missedTickColumns,
		contenders: []contender{
			{name: zeroName, inChild: load.during(zeroLoop.measureAt(period)), unprivileged: true},
			{name: exclusiveName, inChild: load.during(exclusiveLoop.measureAt(period)), unprivileged: true},
			{name: realTimeName, inChild: load.during(realTimeLoop.measureAt(period))},
			{name: plainName, inChild: load.during(lockedLoop.measureAt(period)), unprivileged: true},
			{name: tickerName, inChild: load.during(timeTicker.measureAt(period)), unprivileged: true},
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
		columns: missedTickColumns,
		contenders: []contender{
			{name: realTimeName, inChild: churn.during(realTimeLoop.measureAt(fastPeriod))},
			{name: isolatedRealTimeName, inChild: churn.during(isolatedRealTimeLoop)},
			{name: isolatedRealTimeName + inIdleProgram, inChild: idle.during(isolatedRealTimeLoop)},
		},
		targets: []target{
			atMost("longest stall", figure(realTimeName, "longest stall"), 20e6, nanoseconds),
			atMost("longest stall, isolated", figure(isolatedRealTimeName, "longest stall"), 1e6, nanoseconds),
		},
	}},
})
