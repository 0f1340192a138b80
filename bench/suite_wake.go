package main

import (
	"context"
	"time"
)

var _ = register(suite{
	name:   "wake",
	about:  "wake-up latency with no spin tail, beside cyclictest",
	needs:  []need{realTime, twoCPUs, needCyclictest, needStress},
	tables: []table{wakeTable("idle", nil), wakeTable(stressTitle, stress)},
})

func wakeTable(conditions string, load []string) table {
	return table{
		title: "50µs, FIFO, " + conditions,
		note:  "One sample per sleep; jitter is also gathering evidence for spikes. cyclictest's missed share is derived from its cycle count, and its percentiles stop at 1 ms. CPU leaves out starting and reporting.",
		load:  load,
		columns: []column{
			{"p50", nanoseconds}, {"p90", nanoseconds}, {"p99", nanoseconds}, {"max", nanoseconds},
			{"over 1 ms", count}, {"missed", percent}, {"CPU", percent},
		},
		contenders: []contender{{name: "jitter", run: jitterWake}, cyclictest(fastPeriod)},
		targets: []target{
			atMost("p50, jitter / cyclictest", ratio("p50", "jitter", "cyclictest"), 1.1, times),
			atMost("p99, jitter / cyclictest", ratio("p99", "jitter", "cyclictest"), 1.25, times),
			atMost("CPU, jitter / cyclictest", ratio("CPU", "jitter", "cyclictest"), 1.35, times),
		},
	}
}

func jitterWake(ctx context.Context, l *lab, d time.Duration) (figures, error) {
	t, cpu, err := runJitter(ctx, l, fastPeriod, d)
	if err != nil {
		return nil, err
	}
	f := t.figures(t.Wake, cpu)
	f["over 1 ms"], err = t.Wake.countFrom(time.Millisecond)
	return f, err
}
