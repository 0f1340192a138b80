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
	loopSources   = "../internal/testing/loops"
	watchedPeriod = 200 * time.Microsecond
	goLoopRole    = "watched loop"
	goLoopThread  = "cycle"
)

var (
	needCompiler = needProgram("cc", "gcc")
	needPython   = needProgram("python3", "python3")
	needChrt     = needProgram("chrt", "util-linux")
	needTaskset  = needProgram("taskset", "util-linux")
)

// A selfReport is what a program says of its own wake-ups. The times are in ns.
type selfReport struct {
	Count float64 `json:"count"`
	P50   float64 `json:"p50"`
	Max   float64 `json:"max"`
	CPU   float64 `json:"cpu"` // only the C loop reports its CPU time
}

// A watchedProgram is a program that measures itself, for jitter to watch.
type watchedProgram struct {
	name    string
	flags   []string // for jitter watch
	command func(ctx context.Context, l *benchEnv, d time.Duration) (command, error)
	// read returns the program's report, once it has ended. If read is nil, the program prints the report.
	read func(*benchEnv) (selfReport, error)
}

// run runs the program for d, with its command passed through wrap.
func (s watchedProgram) run(ctx context.Context, l *benchEnv, d time.Duration, wrap func(command) command) (own selfReport, err error) {
	c, err := s.command(ctx, l, d)
	if err != nil {
		return own, err
	}
	p, err := wrap(c).run(ctx)
	if err != nil {
		return own, err
	}
	if s.read != nil {
		return s.read(l)
	}
	err = p.result(&own)
	return own, err
}

// watch runs the program for d under jitter watch, and returns the program's report and jitter's result.
func (s watchedProgram) watch(ctx context.Context, l *benchEnv, d time.Duration) (selfReport, jitter.Result, error) {
	own, err := s.run(ctx, l, d, func(c command) command { return c.watched(l, s.flags...) })
	if err != nil {
		return own, jitter.Result{}, err
	}
	result, err := takeWatchResult(l)
	return own, result, err
}

func watchResultFile(l *benchEnv) string { return filepath.Join(l.dir, "watch.json") }

// watched returns c under jitter watch. The result goes to a file, since c keeps its standard output.
func (c command) watched(l *benchEnv, flags ...string) command {
	return c.under(l.jitter, slices.Concat([]string{"watch", "--json", watchResultFile(l)}, flags, []string{"--"})...)
}

// takeWatchResult reads the result of a watched command, and removes it so that no later run can pass it off as its own.
func takeWatchResult(l *benchEnv) (r jitter.Result, err error) {
	text, err := os.ReadFile(watchResultFile(l))
	if err != nil {
		return r, err
	}
	err = errors.Join(json.Unmarshal(text, &r), os.Remove(watchResultFile(l)))
	return r, err
}

func (c command) pinned(l *benchEnv) command {
	return c.under("taskset", "-c", fmt.Sprint(l.measuredCPU()))
}

func (c command) pinnedFIFO(l *benchEnv) command {
	return c.under("chrt", "-f", fmt.Sprint(priority)).pinned(l)
}

// A cLoop holds the arguments of loop.c.
type cLoop struct {
	method  string
	clock   int
	period  time.Duration
	threads int
	work    time.Duration
}

// compile returns the path of the program whose source is in loopSources. It compiles the program the first time.
func (l *benchEnv) compile(ctx context.Context, source string, flags ...string) (string, error) {
	path := filepath.Join(l.dir, strings.TrimSuffix(source, ".c"))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	args := append([]string{"-O2", "-pthread", "-o", path, filepath.Join(loopSources, source)}, flags...)
	_, err := command{path: "cc", args: args, timeout: grace}.run(ctx)
	return path, err
}

// command returns the loop, with as many cycles as fit into d.
func (c cLoop) command(ctx context.Context, l *benchEnv, d time.Duration) (command, error) {
	path, err := l.compile(ctx, "loop.c")
	if err != nil {
		return command{}, err
	}
	return command{path: path, timeout: d + grace, args: []string{
		c.method, fmt.Sprint(c.clock), fmt.Sprint(c.period.Microseconds()), fmt.Sprint(int64(d / c.period)),
		fmt.Sprint(max(c.threads, 1)), fmt.Sprint(c.work.Microseconds()),
	}}, nil
}

func cProgram(name, method string, clock int) watchedProgram {
	return watchedProgram{name: name, command: func(ctx context.Context, l *benchEnv, d time.Duration) (command, error) {
		c, err := cLoop{method: method, clock: clock, period: watchedPeriod}.command(ctx, l, d)
		return c.pinnedFIFO(l), err
	}}
}

func cyclictestProgram(flags ...string) watchedProgram {
	file := func(l *benchEnv) string { return filepath.Join(l.dir, "cyclictest.json") }
	s := watchedProgram{name: "cyclictest"}
	for _, flag := range flags {
		s.name += " " + flag
	}
	s.command = func(_ context.Context, l *benchEnv, d time.Duration) (command, error) {
		extra := append([]string{"--json=" + file(l), "-N", fmt.Sprint("-h", cyclictestBuckets)}, flags...)
		return cyclictestCommand(l, []string{"cyclictest"}, watchedPeriod, d, extra...), nil
	}
	s.read = func(l *benchEnv) (selfReport, error) {
		defer os.Remove(file(l))
		t, err := readCyclictest(file(l))
		return selfReport{Count: float64(t.Cycles), P50: t.percentile(50, cyclictestBuckets), Max: t.Max}, err
	}
	return s
}

var pythonProgram = watchedProgram{
	name: "Python, time.sleep, 1ms",
	command: func(_ context.Context, l *benchEnv, d time.Duration) (command, error) {
		const period = time.Millisecond
		args := []string{filepath.Join(loopSources, "loop.py"), fmt.Sprint(period.Microseconds()), fmt.Sprint(int64(d / period))}
		return command{path: "python3", args: args, timeout: d + grace}.pinnedFIFO(l), nil
	},
}

var goProgram = watchedProgram{
	name:  "Go, clock_nanosleep",
	flags: []string{"--thread", goLoopThread},
	command: func(_ context.Context, l *benchEnv, d time.Duration) (command, error) {
		return child(l.self, goLoopRole, d), nil
	},
}

var _ = registerRole(goLoopRole, goLoop)

// goLoop is the method "absolute" of loop.c, in Go.
func goLoop(d time.Duration) (selfReport, error) {
	lateness := slices.Repeat([]float64{-1}, int(d/watchedPeriod)) // faults its pages in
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
