package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var _ = register(suite{
	name:     "memory",
	about:    "resident memory of the jitter command",
	rounds:   1,
	duration: time.Minute,
	needs:    []need{realTime, twoCPUs},
	tables: []table{{
		title:      "50µs, FIFO, memory locked",
		note:       "Early is a quarter of the way through the run, and late nine tenths.",
		columns:    []column{{"peak", megabytes}, {"early", megabytes}, {"late", megabytes}, {"growth", megabytes}},
		contenders: []contender{memoryOn("1 CPU", 1), memoryOn("2 CPUs", 2), memoryOn("2 CPUs, --trace off", 2, "--trace", "off")},
		targets: []target{
			atMost("peak on two CPUs", figure("2 CPUs", "peak"), 64*megabyte, megabytes),
			atMost("peak added by a further CPU", excess("peak", "2 CPUs", "1 CPU"), 4*megabyte, megabytes),
			atMost("peak added by tracing two CPUs", excess("peak", "2 CPUs", "2 CPUs, --trace off"), 2*2*megabyte, megabytes),
			atMost("growth on two CPUs", figure("2 CPUs", "growth"), 1*megabyte, megabytes),
		},
	}},
})

// memoryOn returns a contender that measures jitter's memory on the given number of CPUs. extra holds further flags for jitter.
func memoryOn(name string, cpus int, extra ...string) contender {
	return contender{name: name, run: func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
		p, err := jitterCommand(env, env.cpus[len(env.cpus)-cpus:], fastPeriod, d, extra...).start(ctx)
		if err != nil {
			return nil, err
		}
		return monitorMemory(p, d)
	}}
}

// monitorMemory reads the memory use of p, which works for d, until p ends. The peak in p's rusage cannot be used, because that peak
// starts from the size of the parent process.
func monitorMemory(p *process, d time.Duration) (figures, error) {
	f := figures{}
	begin := time.Now()
	ticks := time.NewTicker(5 * time.Millisecond)
	defer ticks.Stop()
	for {
		select {
		case <-p.done:
			if p.err == nil && f["early"] == 0 {
				return nil, errors.New("could not read the child's memory use from /proc")
			}
			f["growth"] = f["late"] - f["early"]
			return f, p.err
		case <-ticks.C:
		}
		status := readProc(fmt.Sprint(p.pid, "/status"))
		if peak, ok := procBytes(status, "VmHWM"); ok {
			f["peak"] = max(f["peak"], peak)
		}
		if now, ok := procBytes(status, "VmRSS"); ok {
			if time.Since(begin) <= d/4 {
				f["early"] = now
			}
			if time.Since(begin) <= d*9/10 {
				f["late"] = now
			}
		}
	}
}
