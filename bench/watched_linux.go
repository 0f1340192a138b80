package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

const (
	loopSources   = "../internal/testing/loops" // the directory of the C and Python programs
	watchedPeriod = 200 * time.Microsecond
	goLoopRole    = "watched loop"
	goLoopThread  = "cycle" // the name of goLoop's thread
)

var (
	needCompiler = needProgram("cc", "gcc")
	needPython   = needProgram("python3", "python3")
	needChrt     = needProgram("chrt", "util-linux")
	needTaskset  = needProgram("taskset", "util-linux")
)

// A selfReport is a program's own measurement of its wake-ups. The times are in ns.
type selfReport struct {
	Count float64 `json:"count"` // the number of wake-ups
	P50   float64 `json:"p50"`   // the median latency
	Max   float64 `json:"max"`   // the maximum latency
	CPU   float64 `json:"cpu"`   // the program's CPU time, which only the C loop reports
}

// A watchedProgram is a program that measures itself, for jitter to watch.
type watchedProgram struct {
	name    string
	flags   []string // further flags for jitter watch
	command func(ctx context.Context, env *benchEnv, d time.Duration) (command, error)
	// read returns the program's report, once it has ended. If read is nil, the program prints the report.
	read func(*benchEnv) (selfReport, error)
}

// run runs the program for d, with its command passed through wrap, and returns the program's report.
func (s watchedProgram) run(ctx context.Context, env *benchEnv, d time.Duration, wrap func(command) command) (own selfReport, err error) {
	c, err := s.command(ctx, env, d)
	if err != nil {
		return own, err
	}
	p, err := wrap(c).run(ctx)
	if err != nil {
		return own, err
	}
	if s.read != nil {
		return s.read(env)
	}
	err = p.result(&own)
	return own, err
}

// watch runs the program for d under jitter watch, and returns the program's report and jitter's result.
func (s watchedProgram) watch(ctx context.Context, env *benchEnv, d time.Duration) (selfReport, jitter.Result, error) {
	own, err := s.run(ctx, env, d, func(c command) command { return c.watched(env, s.flags...) })
	if err != nil {
		return own, jitter.Result{}, err
	}
	result, err := takeWatchResult(env)
	return own, result, err
}

func watchResultFile(env *benchEnv) string { return filepath.Join(env.dir, "watch.json") }

// watched returns c under jitter watch. The result goes to a file, since c keeps its standard output.
func (c command) watched(env *benchEnv, flags ...string) command {
	return c.under(env.jitter, slices.Concat([]string{"watch", "--json", watchResultFile(env)}, flags, []string{"--"})...)
}

// takeWatchResult reads the result of a watched command, and removes the file so that a later run cannot read a stale result.
func takeWatchResult(env *benchEnv) (r jitter.Result, err error) {
	text, err := os.ReadFile(watchResultFile(env))
	if err != nil {
		return r, err
	}
	err = errors.Join(json.Unmarshal(text, &r), os.Remove(watchResultFile(env)))
	return r, err
}

func (c command) pinned(env *benchEnv) command {
	return c.under("taskset", "-c", fmt.Sprint(env.measuredCPU()))
}

func (c command) pinnedFIFO(env *benchEnv) command {
	return c.under("chrt", "-f", fmt.Sprint(priority)).pinned(env)
}

// A cLoop holds the arguments of loop.c, a C program in loopSources that waits periodically and prints a [selfReport].
type cLoop struct {
	method  string // how the loop waits, such as "absolute" or "timerfd"
	clock   int    // a clock ID, such as unix.CLOCK_MONOTONIC
	period  time.Duration
	threads int           // the number of threads that run the loop; 0 means 1
	work    time.Duration // how long the loop works in each cycle
}

// compile returns the path of the program built from source, a C file in loopSources. The first call compiles it, with flags.
func (env *benchEnv) compile(ctx context.Context, source string, flags ...string) (string, error) {
	path := filepath.Join(env.dir, strings.TrimSuffix(source, ".c"))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	args := append([]string{"-O2", "-pthread", "-o", path, filepath.Join(loopSources, source)}, flags...)
	_, err := command{path: "cc", args: args, timeout: grace}.run(ctx)
	return path, err
}

// command returns the command that runs the loop, with as many cycles as fit into d.
func (c cLoop) command(ctx context.Context, env *benchEnv, d time.Duration) (command, error) {
	path, err := env.compile(ctx, "loop.c")
	if err != nil {
		return command{}, err
	}
	return command{path: path, timeout: d + grace, args: []string{
		c.method, fmt.Sprint(c.clock), fmt.Sprint(c.period.Microseconds()), fmt.Sprint(int64(d / c.period)),
		fmt.Sprint(max(c.threads, 1)), fmt.Sprint(c.work.Microseconds()),
	}}, nil
}

func cProgram(name, method string, clock int) watchedProgram {
	return watchedProgram{name: name, command: func(ctx context.Context, env *benchEnv, d time.Duration) (command, error) {
		c, err := cLoop{method: method, clock: clock, period: watchedPeriod}.command(ctx, env, d)
		return c.pinnedFIFO(env), err
	}}
}

func cyclictestProgram(flags ...string) watchedProgram {
	file := func(env *benchEnv) string { return filepath.Join(env.dir, "cyclictest.json") }
	s := watchedProgram{name: "cyclictest"}
	for _, flag := range flags {
		s.name += " " + flag
	}
	s.command = func(_ context.Context, env *benchEnv, d time.Duration) (command, error) {
		extra := append([]string{"--json=" + file(env), "-N", fmt.Sprint("-h", cyclictestBuckets)}, flags...)
		return cyclictestCommand(env, []string{"cyclictest"}, watchedPeriod, d, extra...), nil
	}
	s.read = func(env *benchEnv) (selfReport, error) {
		defer os.Remove(file(env))
		t, err := readCyclictest(file(env))
		return selfReport{Count: float64(t.Cycles), P50: t.percentile(50, cyclictestBuckets), Max: t.Max}, err
	}
	return s
}

var pythonProgram = watchedProgram{
	name: "Python, time.sleep, 1ms",
	command: func(_ context.Context, env *benchEnv, d time.Duration) (command, error) {
		const period = time.Millisecond
		args := []string{filepath.Join(loopSources, "loop.py"), fmt.Sprint(period.Microseconds()), fmt.Sprint(int64(d / period))}
		return command{path: "python3", args: args, timeout: d + grace}.pinnedFIFO(env), nil
	},
}

var goProgram = watchedProgram{
	name:  "Go, clock_nanosleep",
	flags: []string{"--thread", goLoopThread},
	command: func(_ context.Context, env *benchEnv, d time.Duration) (command, error) {
		return child(env.self, goLoopRole, d), nil
	},
}

var _ = registerRole(goLoopRole, goLoop)

// goLoop runs a loop for d that sleeps until absolute deadlines, as loop.c does with the method "absolute", and returns its report.
func goLoop(d time.Duration) (selfReport, error) {
	lateness := slices.Repeat([]float64{-1}, int(d/watchedPeriod)) // filled now, so that the loop has no page faults
	if err := pinToMeasuredCPU(goLoopThread, priority); err != nil {
		return selfReport{}, err
	}
	due := int64(rt.Now())
	for i := range lateness {
		due += watchedPeriod.Nanoseconds()
		until := unix.NsecToTimespec(due)
		err := error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			err = unix.ClockNanosleep(unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, &until, nil)
		}
		lateness[i] = float64(int64(rt.Now()) - due)
		if err != nil {
			return selfReport{}, err
		}
	}
	return selfReport{Count: float64(len(lateness)), P50: percentiles(lateness)["p50"], Max: slices.Max(lateness)}, nil
}
