package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	priority   = 80                    // the SCHED_FIFO priority of every real-time contender
	fastPeriod = 50 * time.Microsecond // the period for which most targets are set
)

// A jitterThread is one thread of the jitter command's JSON. It is declared here
// so that the benchmark reads the output as any other consumer does.
type jitterThread struct {
	Cycles  int64        `json:"cycles"`  // the number of deadlines served
	Missed  int64        `json:"missed"`  // the number of deadlines that passed unserved
	Dropped int64        `json:"dropped"` // the number of cycles whose samples were lost
	Latency distribution `json:"latency"` // the start of work minus the deadline, once per deadline
	Wake    distribution `json:"wake"`    // the wake-up time minus the requested time, once per sleep
}

// A distribution is a set of latencies in jitter's JSON.
type distribution struct {
	P50       float64 `json:"p50_ns"`
	P90       float64 `json:"p90_ns"`
	P99       float64 `json:"p99_ns"`
	Max       float64 `json:"max_ns"`
	Histogram string  `json:"histogram"` // an HdrHistogram in its base64 encoding
}

// jitterCommand returns the command that measures cpus at period for d, and prints JSON. extra holds further flags. The command names
// the policy explicitly, so that jitter fails instead of falling back if the kernel refuses SCHED_FIFO.
func jitterCommand(env *benchEnv, cpus []int, period, d time.Duration, extra ...string) command {
	return command{path: env.jitter, timeout: d + grace, args: append([]string{
		"--period", period.String(),
		"--duration", d.String(),
		"--cpus", cpuList(cpus),
		"--policy", "fifo",
		"--priority", fmt.Sprint(priority),
		"--json", "-",
	}, extra...)}
}

// runJitter runs [jitterCommand] on the measured CPU. It returns the thread's result, and the fraction of a CPU that the run used.
func runJitter(ctx context.Context, env *benchEnv, period, d time.Duration, extra ...string) (jitterThread, float64, error) {
	cpus := []int{env.measuredCPU()}
	baseline := jitterCommand(env, cpus, period, 10*period, extra...)
	p, cpu, err := jitterCommand(env, cpus, period, d, extra...).runForCPU(ctx, baseline, d)
	if err != nil {
		return jitterThread{}, 0, err
	}
	t, err := parseJitter(p.stdout.Bytes())
	return t, cpu, err
}

func parseJitter(text []byte) (jitterThread, error) {
	var result struct {
		Threads []jitterThread `json:"threads"`
	}
	if err := json.Unmarshal(text, &result); err != nil {
		return jitterThread{}, fmt.Errorf("reading jitter's result: %w", err)
	}
	if len(result.Threads) != 1 {
		return jitterThread{}, fmt.Errorf("jitter's result has %d threads, not one", len(result.Threads))
	}
	t := result.Threads[0]
	if t.Cycles == 0 || t.Wake.Max == 0 {
		return t, errors.New("jitter's result has no samples")
	}
	if t.Dropped > 0 {
		return t, fmt.Errorf("jitter dropped %d samples, so its histograms are incomplete", t.Dropped)
	}
	return t, nil
}

// figures returns the figures of d, one of the thread's distributions. cpu is the fraction of a CPU that the run used.
func (t jitterThread) figures(d distribution, cpu float64) figures {
	return figures{
		"p50":    d.P50,
		"p90":    d.P90,
		"p99":    d.P99,
		"max":    d.Max,
		"missed": float64(t.Missed) / float64(t.Cycles+t.Missed),
		"CPU":    cpu,
	}
}

// countAtLeast counts the samples of at least threshold. The bucket that straddles threshold counts in full, which favours the peer.
func (d distribution) countAtLeast(threshold time.Duration) (float64, error) {
	h, err := hdrhistogram.Decode([]byte(d.Histogram))
	if err != nil {
		return 0, fmt.Errorf("reading jitter's histogram: %w", err)
	}
	var n int64
	for _, bar := range h.Distribution() {
		if bar.To >= threshold.Nanoseconds() {
			n += bar.Count
		}
	}
	return float64(n), nil
}
