package main

import (
	"context"
	"fmt"
	"time"
)

const stall = 5 * time.Millisecond

var _ = register(suite{
	name:     "stalls",
	about:    "long stalls under load, beside cyclictest",
	rounds:   1,
	duration: time.Minute,
	needs:    []need{realTime, twoCPUs, needCyclictest, needStress},
	tables: []table{{
		title:      "50µs, FIFO, " + stressTitle,
		note:       "A stall is one wake-up that came 5 ms late or more. The machine causes some too, so small counts vary between runs.",
		load:       stress,
		columns:    []column{{"stalls", count}, {"max", nanoseconds}, {"missed", percent}},
		contenders: []contender{{name: "jitter", run: jitterStalls}, {name: "cyclictest", run: cyclictestStalls}},
		targets:    []target{atMost("stalls, jitter − cyclictest", excess("stalls", "jitter", "cyclictest"), 0, count)},
	}},
})

func jitterStalls(ctx context.Context, l *lab, d time.Duration) (figures, error) {
	t, cpu, err := runJitter(ctx, l, fastPeriod, d)
	if err != nil {
		return nil, err
	}
	f := t.figures(t.Wake, cpu)
	f["stalls"], err = t.Wake.countFrom(stall)
	return f, err
}

// cyclictestStalls runs in microseconds, as a histogram in nanoseconds cannot
// reach a stall. It ends where stalls begin, so they are its overflows.
func cyclictestStalls(ctx context.Context, l *lab, d time.Duration) (figures, error) {
	t, _, err := runCyclictest(ctx, l, []string{"cyclictest"}, fastPeriod, d, fmt.Sprint("-h", stall.Microseconds()))
	if err != nil {
		return nil, err
	}
	return figures{
		"stalls": float64(t.overflows()),
		"max":    t.Max * float64(time.Microsecond),
		"missed": missedShare(t.Cycles, d, fastPeriod),
	}, nil
}
