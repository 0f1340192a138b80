package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

var needPerf = needProgram("perf", "linux-perf")

func perfFile(env *benchEnv) string { return filepath.Join(env.dir, "perf.data") }

// A timeslice is an interval in which one task ran on the measured CPU, according to perf.
type timeslice struct {
	span
	pid   int      // the task's process ID, which perf gives at the switch out; 0 or less if unknown
	names []string // the task's name at its switch in and at its switch out; an exec changes the name
	// hidden says that perf saw the task switched in, but not out: some kernels hide the threads of process 1. The timeslice then also
	// covers the next task's time on the CPU, and pid and the last entry of names belong to that next task.
	hidden bool
}

// underPerf returns a command that runs c under perf record. perf writes two kinds of event on cpu to file: task switches, and wake-ups
// of threads that have the measuring thread's real-time priority.
func (c command) underPerf(cpu int, file string) command {
	c.args = slices.Concat([]string{
		"record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--synth", "no", "--mmap-pages", "16M",
		"--event", "sched:sched_wakeup", "--filter", fmt.Sprint("prio == ", 99-priority),
		"--event", "sched:sched_switch", "--clockid", "monotonic", "--cpu", strconv.Itoa(cpu), "--output", file, "--",
		"sh", "-c", `"$0" "$@"; exit`, c.path, // perf stops recording if its direct child is stopped
	}, c.args)
	c.path = "perf"
	return c
}

// readPerfData returns the timeslices and the times of the wake-ups in a file that underPerf recorded. Both are in time order, and
// all times are in ns on the wall clock.
func readPerfData(ctx context.Context, file string) (timeslices []timeslice, wakeUps []int64, err error) {
	args := []string{"script", "--input", file, "--ns", "--fields", "pid,time,trace"}
	p, err := command{path: "perf", args: args, timeout: grace}.run(ctx)
	if err != nil {
		return nil, nil, err
	}
	// toWall is the wall clock minus CLOCK_MONOTONIC. A delay between the two readings can only increase it, so keep the minimum.
	toWall := int64(math.MaxInt64)
	for range 100 {
		var monotonic unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &monotonic); err != nil {
			return nil, nil, err
		}
		toWall = min(toWall, time.Now().UnixNano()-monotonic.Nano())
	}
	timeslices = parseTimeslices(p.stdout.String(), toWall)
	if len(timeslices) == 0 {
		return nil, nil, errors.New("perf recorded no task switch")
	}
	return timeslices, parseWakeUps(p.stdout.String(), toWall), nil
}

var wakeUpLine = regexp.MustCompile(`(\d+)\.(\d{9}): +comm=`)

// parseWakeUps returns the times of the wake-ups in script, the output of perf script. It adds toWall, in ns, to each time.
func parseWakeUps(script string, toWall int64) (times []int64) {
	for _, match := range wakeUpLine.FindAllStringSubmatch(script, -1) {
		at, _ := strconv.ParseInt(match[1]+match[2], 10, 64) // the pattern admits only digits
		times = append(times, at+toWall)
	}
	return times
}

var switchLine = regexp.MustCompile(`(?s)(-?\d+) +(\d+)\.(\d{9}): +prev_comm=(.*?) prev_pid=(\d+).*? next_comm=(.*?) next_pid=(\d+)`)

// parseTimeslices returns the timeslices between the task switches in script, the output of perf script. It adds toWall, in ns, to
// each time. The last timeslice ends at math.MaxInt64.
func parseTimeslices(script string, toWall int64) (timeslices []timeslice) {
	var running string // the ID of the thread that was last switched in
	for _, match := range switchLine.FindAllStringSubmatch(script, -1) {
		at, _ := strconv.ParseInt(match[2]+match[3], 10, 64) // the pattern admits only digits
		at += toWall
		if len(timeslices) > 0 {
			last := &timeslices[len(timeslices)-1]
			last.To = at
			last.names = append(last.names, match[4])
			last.pid, _ = strconv.Atoi(match[1])
			last.hidden = match[5] != running
		}
		timeslices = append(timeslices, timeslice{span: span{at, math.MaxInt64}, names: []string{match[6]}})
		running = match[7]
	}
	return timeslices
}
