package main

import (
	"context"
	"fmt"
	"time"
)

var _ = register(suite{
	name:  "spin",
	about: "latency with `--spin auto`, beside cyclictest",
	needs: []need{realTime, twoCPUs, needCyclictest},
	tables: []table{
		spinTable(fastPeriod, 0, 20, 0.65),
		spinTable(time.Millisecond, 0, 20, 0.12),
		spinTable(time.Millisecond, betweenKernelTicks, 100, 0.12),
	},
})

// betweenKernelTicks is a phase that puts deadlines half way between the kernel's timer ticks at HZ=1000. It also avoids the ticks at
// HZ=100 and 250.
const betweenKernelTicks = 500 * time.Microsecond

// spinTable returns a table that compares jitter --spin auto with cyclictest. cyclictest's p90 must be at least p90Gain times
// jitter's, and jitter may use at most the fraction cpuBound of a CPU.
func spinTable(period, phase time.Duration, p90Gain, cpuBound float64) table {
	spin := func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
		t, cpu, err := runJitter(ctx, env, period, d, "--spin", "auto", "--phase", phase.String())
		if err != nil {
			return nil, err
		}
		return t.figures(t.Latency, cpu), nil
	}
	return table{
		title: fmt.Sprintf("%v, phase %v, FIFO, idle", period, phase),
		note:  "jitter's percentiles include its missed deadlines; cyclictest's leave them out.",
		columns: []column{
			{"p50", nanoseconds}, {"p90", nanoseconds}, {"p99", nanoseconds}, {"missed", percent}, {"CPU", percent},
		},
		contenders: []contender{{name: "jitter", run: spin}, cyclictest(period)},
		targets: []target{
			atLeast("p50, cyclictest / jitter", ratio("p50", "cyclictest", "jitter"), 100, times).
				or(atMost("jitter's p50", figure("jitter", "p50"), 100, nanoseconds)),
			atLeast("p90, cyclictest / jitter", ratio("p90", "cyclictest", "jitter"), p90Gain, times),
			atMost("jitter's CPU", figure("jitter", "CPU"), cpuBound, percent),
		},
	}
}
