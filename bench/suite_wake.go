package main

import (
	"context"
	"time"
)

var _ = register(suite{
	name:   "wake",
	rounds: 11, // the 99th percentile of one round is noisy
	about:  "wake-up latency with no spin tail, beside cyclictest",
	needs:  []need{realTime, twoCPUs, needCyclictest, needStress},
	tables: []table{
		withTraceLevels(wakeTable("idle", nil, nil)),
		// Unless they are pinned, the load's workers settle on different CPUs from run to run, and the figures vary with them. Pinned workers
		// load the same CPUs for every tool, so any difference in the figures comes from the tool.
		wakeTable(stressTitle+" on the measured CPU", stress, func(l *benchEnv) []int { return []int{l.measuredCPU()} }),
		wakeTable(stressTitle+" on the other CPUs", stress, (*benchEnv).otherCPUs),
		wakeTable(stressTitle+", unpinned", stress, nil),
	},
})

func wakeTable(conditions string, load []string, loadOn func(*benchEnv) []int) table {
	return table{
		title: "50µs, FIFO, " + conditions,
		note: "One sample per sleep; jitter is also gathering evidence for spikes. " +
			"cyclictest's missed share is derived from its cycle count, and its percentiles stop at 1 ms. " +
			"CPU leaves out starting and reporting.",
		load:   load,
		loadOn: loadOn,
		columns: []column{
			{"p50", nanoseconds}, {"p90", nanoseconds}, {"p99", nanoseconds}, {"max", nanoseconds},
			{"over 1 ms", count}, {"missed", percent}, {"CPU", percent},
		},
		contenders: []contender{{name: "jitter", run: jitterWake()}, dropIn(fastPeriod), cyclictest(fastPeriod)},
		targets:    append(wakeTargets("jitter", 1.05, 1.1, 1.35), wakeTargets(dropInName, 1.1, 1.25, 1.2)...),
	}
}

// withTraceLevels adds the levels of tracing other than the default, to show what each costs.
func withTraceLevels(t table) table {
	for _, level := range []string{"off", "stacks"} {
		t.contenders = append(t.contenders, contender{name: "jitter --trace " + level, run: jitterWake("--trace", level)})
	}
	return t
}

func wakeTargets(ours string, p50, p99, cpu float64) []target {
	beside := func(name string, bound float64) target {
		return atMost(name+", "+ours+" / cyclictest", ratio(name, ours, "cyclictest"), bound, times)
	}
	return []target{beside("p50", p50), beside("p99", p99), beside("CPU", cpu)}
}

func jitterWake(extra ...string) func(context.Context, *benchEnv, time.Duration) (figures, error) {
	return func(ctx context.Context, l *benchEnv, d time.Duration) (figures, error) {
		t, cpu, err := runJitter(ctx, l, fastPeriod, d, extra...)
		if err != nil {
			return nil, err
		}
		f := t.figures(t.Wake, cpu)
		f["over 1 ms"], err = t.Wake.countAtLeast(time.Millisecond)
		return f, err
	}
}
