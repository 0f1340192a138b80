package main

import (
	"context"
	"time"
)

// This suite measures how late a sleeping thread wakes. "No spin tail" means that the thread sleeps right up to each deadline,
// instead of busy-waiting for the last microseconds as it does with --spin.
var _ = register(suite{
	name:   "wake",
	rounds: 11, // the 99th percentile of one round is noisy
	about:  "wake-up latency with no spin tail, beside cyclictest",
	needs:  []need{realTime, twoCPUs, needCyclictest, needStress},
	tables: []table{
		withTraceLevels(wakeTable("idle", nil, nil)),
		// Unless they are pinned, the load's workers settle on different CPUs from run to run, and the figures vary with them. Pinned workers
		// load the same CPUs for every tool, so any difference in the figures comes from the tool.
		wakeTable(stressTitle+" on the measured CPU", stress, func(env *benchEnv) []int { return []int{env.measuredCPU()} }),
		wakeTable(stressTitle+" on the other CPUs", stress, (*benchEnv).otherCPUs),
		wakeTable(stressTitle+", unpinned", stress, nil),
	},
})

// wakeTable returns a table that compares jitter and its cyclictest subcommand with cyclictest. conditions ends the title, and load
// and loadOn become the fields of [table].
//
// Each tool records one latency per sleep, so a missed deadline adds no sample. jitter also collects the data that it needs to
// explain latency spikes, which cyclictest does not. The CPU column excludes the time that a tool spends on starting up and on
// printing its report; see [command.runForCPU].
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

// withTraceLevels returns t with a row for each --trace level other than the default, to show what each level costs.
func withTraceLevels(t table) table {
	for _, level := range []string{"off", "stacks"} {
		t.contenders = append(t.contenders, contender{name: "jitter --trace " + level, run: jitterWake("--trace", level)})
	}
	return t
}

// wakeTargets returns the targets for the contender ours. p50, p99 and cpu are the maximum ratios of its figures to cyclictest's.
func wakeTargets(ours string, p50, p99, cpu float64) []target {
	maxRatio := func(name string, bound float64) target {
		return atMost(name+", "+ours+" / cyclictest", ratio(name, ours, "cyclictest"), bound, times)
	}
	return []target{maxRatio("p50", p50), maxRatio("p99", p99), maxRatio("CPU", cpu)}
}

// jitterWake returns a contender's run function, which measures jitter's wake-up latency. extra holds further flags for jitter.
func jitterWake(extra ...string) func(context.Context, *benchEnv, time.Duration) (figures, error) {
	return func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
		t, cpu, err := runJitter(ctx, env, fastPeriod, d, extra...)
		if err != nil {
			return nil, err
		}
		f := t.figures(t.Wake, cpu)
		f["over 1 ms"], err = t.Wake.countAtLeast(time.Millisecond)
		return f, err
	}
}
