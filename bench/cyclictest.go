package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// cyclictestBuckets is the size of the largest histogram that cyclictest accepts. With -N a bucket is 1 ns, so the histogram covers 1
// ms.
const cyclictestBuckets = 1_000_000

var needCyclictest = needProgram("cyclictest", "rt-tests")

// A cyclictestThread is one thread of cyclictest's JSON. Its latencies are in µs, or in ns if cyclictest ran with -N.
type cyclictestThread struct {
	Histogram map[int64]int64 `json:"histogram"` // the number of samples at each latency
	Cycles    int64           `json:"cycles"`
	Max       float64         `json:"max"`
}

// cyclictestCommand returns a command that runs one cyclictest thread at period for d, or for one cycle if d is 0. The settings match
// jitter's: pinned, under SCHED_FIFO, with locked memory, deep idle states disabled, and the reporting thread on another CPU. program
// is the start of the command line, such as "cyclictest", and extra holds further flags.
func cyclictestCommand(env *benchEnv, program []string, period, d time.Duration, extra ...string) command {
	end := "-l1"
	if d > 0 {
		end = fmt.Sprint("-D", int64(d/time.Second))
	}
	return command{path: program[0], timeout: d + grace, args: slices.Concat(program[1:], []string{
		end, "-q", "-m", "-t1",
		fmt.Sprint("-p", priority),
		fmt.Sprint("-i", period.Microseconds()),
		fmt.Sprint("-a", env.measuredCPU()),
		"--mainaffinity=" + cpuList(env.otherCPUs()),
		"--histfile=" + os.DevNull,
	}, extra)}
}

// runCyclictest runs [cyclictestCommand] on the measured CPU. It returns the thread's result, and the fraction of a CPU that the run
// used.
func runCyclictest(
	ctx context.Context, env *benchEnv, program []string, period, d time.Duration, extra ...string,
) (cyclictestThread, float64, error) {
	out := filepath.Join(env.dir, "cyclictest.json")
	defer os.Remove(out)
	extra = append([]string{"--json=" + out}, extra...)
	baseline := cyclictestCommand(env, program, period, 0, extra...)
	_, cpu, err := cyclictestCommand(env, program, period, d, extra...).runForCPU(ctx, baseline, d)
	if err != nil {
		return cyclictestThread{}, 0, err
	}
	t, err := readCyclictest(out)
	return t, cpu, err
}

func readCyclictest(file string) (cyclictestThread, error) {
	// cyclictest exits 0 on a flag it does not know; then there is no file.
	text, err := os.ReadFile(file)
	if err != nil {
		return cyclictestThread{}, fmt.Errorf("cyclictest wrote no result (it must be 2.1 or later): %w", err)
	}
	return parseCyclictest(text)
}

func parseCyclictest(text []byte) (cyclictestThread, error) {
	var result struct {
		Thread map[string]cyclictestThread `json:"thread"`
	}
	if err := json.Unmarshal(text, &result); err != nil {
		return cyclictestThread{}, fmt.Errorf("reading cyclictest's result: %w", err)
	}
	t := result.Thread["0"]
	if t.Cycles == 0 || len(t.Histogram) == 0 {
		return t, fmt.Errorf("cyclictest's result has %d cycles in %d buckets", t.Cycles, len(t.Histogram))
	}
	return t, nil
}

// overflows counts the samples beyond the histogram, which the JSON leaves out.
func (t cyclictestThread) overflows() int64 {
	n := t.Cycles
	for _, samples := range t.Histogram {
		n -= samples
	}
	return n
}

// percentile returns the pth percentile of all samples, overflows included, rounding the rank up as jitter does. width is the histogram's
// upper limit. If the rank falls among the overflows, the result is width, which is a lower bound and so favours cyclictest.
func (t cyclictestThread) percentile(p, width int64) float64 {
	rank := (t.Cycles*p + 99) / 100
	for _, bucket := range slices.Sorted(maps.Keys(t.Histogram)) {
		rank -= t.Histogram[bucket]
		if rank <= 0 {
			return float64(bucket)
		}
	}
	return float64(width)
}

// cyclictest returns the contender that runs cyclictest at period, and reports wake-up latency in nanoseconds.
func cyclictest(period time.Duration) contender {
	return cyclictestLike("cyclictest", period, func(*benchEnv) []string { return []string{"cyclictest"} })
}

const dropInName = "jitter cyclictest"

// dropIn returns the contender that runs `jitter cyclictest` with the same flags and figures as [cyclictest].
func dropIn(period time.Duration) contender {
	return cyclictestLike(dropInName, period, func(env *benchEnv) []string { return []string{env.jitter, "cyclictest"} })
}

// cyclictestLike returns a contender for a program that has cyclictest's flags and JSON. program returns the start of its command
// line.
func cyclictestLike(name string, period time.Duration, program func(*benchEnv) []string) contender {
	return contender{name: name, run: func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
		t, cpu, err := runCyclictest(ctx, env, program(env), period, d, "-N", fmt.Sprint("-h", cyclictestBuckets))
		if err != nil {
			return nil, err
		}
		return figures{
			"p50":       t.percentile(50, cyclictestBuckets),
			"p90":       t.percentile(90, cyclictestBuckets),
			"p99":       t.percentile(99, cyclictestBuckets),
			"max":       t.Max,
			"over 1 ms": float64(t.overflows()),
			"missed":    missedShare(t.Cycles, d, period),
			"CPU":       cpu,
		}, nil
	}}
}

func cpuList(cpus []int) string {
	words := make([]string, len(cpus))
	for i, cpu := range cpus {
		words[i] = strconv.Itoa(cpu)
	}
	return strings.Join(words, ",")
}
