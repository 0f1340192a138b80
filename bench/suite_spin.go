package main

import (
	"context"
	"time"
)

var _ = register(suite{
	name:   "spin",
	about:  "latency with `--spin auto`, beside cyclictest",
	needs:  []need{realTime, twoCPUs, needCyclictest},
	tables: []table{spinTable(fastPeriod, 0.65), spinTable(time.Millisecond, 0.12)},
})

func spinTable(period time.Duration, cpuBound float64) table {
	spin := func(ctx context.Context, l *lab, d time.Duration) (figures, error) {
		t, cpu, err := runJitter(ctx, l, period, d, "--spin", "auto")
		if err != nil {
			return nil, err
		}
		return t.figures(t.Latency, cpu), nil
	}
	return table{
		title: period.String() + ", FIFO, idle",
		note:  "jitter's percentiles include its missed deadlines; cyclictest's leave them out.",
		columns: []column{
			{"p50", nanoseconds}, {"p90", nanoseconds}, {"p99", nanoseconds}, {"missed", percent}, {"CPU", percent},
		},
		contenders: []contender{{name: "jitter", run: spin}, cyclictest(period)},
		targets: []target{
			atLeast("p50, cyclictest / jitter", ratio("p50", "cyclictest", "jitter"), 100, times).
				or(atMost("jitter's p50", figure("jitter", "p50"), 100, nanoseconds)),
			atLeast("p90, cyclictest / jitter", ratio("p90", "cyclictest", "jitter"), 20, times),
			atMost("jitter's CPU", figure("jitter", "CPU"), cpuBound, percent),
		},
	}
}
