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

func perfFile(l *benchEnv) string { return filepath.Join(l.dir, "perf.data") }

// A timeslice is an interval in which one task had the measured CPU, as perf saw it.
type timeslice struct {
	span
	pid   int      // of its process, which perf gives when the task is switched out
	names []string // at its switch in and at its switch out, which differ after an exec
	// hidden says that perf saw the task switched in, but not out: some kernels hide the threads of process 1. The timeslice then also
	// covers the next task's time on the CPU, and pid and the last entry of names belong to that next task.
	hidden bool
}

// underPerf returns a command that runs c under perf record. perf writes two kinds of event on cpu to file: task switches, and wake-ups
// of threads that have the sampler's priority.
func (c command) underPerf(cpu int, file string) command {
	c.args = slices.Concat([]string{
		"record", "--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "--synth", "no", "--mmap-pages", "16M",
		"--event", "sched:sched_wakeup", "--filter", fmt.Sprint("prio == ", 99-priority),
		"--event", "sched:sched_switch", "--clockid", "monotonic", "--cpu", strconv.Itoa(cpu), "--output", file, "--",
		"sh", "-c", `"$0" "$@"; exit`, c.path, // perf stops recording if a child of its own is stopped
	}, c.args)
	c.path = "perf"
	return c
}

// readPerfData reads a file that underPerf recorded. All times are on the wall clock, and in order.
func readPerfData(ctx context.Context, file string) (timeslices []timeslice, wakeUps []int64, err error) {
	args := []string{"script", "--input", file, "--ns", "--fields", "pid,time,trace"}
	p, err := command{path: "perf", args: args, timeout: grace}.run(ctx)
	if err != nil {
		return nil, nil, err
	}
	toWall := int64(math.MaxInt64)
	for range 100 { // a delay between the two readings only adds to their difference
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

func parseWakeUps(script string, toWall int64) (times []int64) {
	for _, match := range wakeUpLine.FindAllStringSubmatch(script, -1) {
		at, _ := strconv.ParseInt(match[1]+match[2], 10, 64) // the pattern admits only digits
		times = append(times, at+toWall)
	}
	return times
}

var switchLine = regexp.MustCompile(`(?s)(-?\d+) +(\d+)\.(\d{9}): +prev_comm=(.*?) prev_pid=(\d+).*? next_comm=(.*?) next_pid=(\d+)`)

func parseTimeslices(script string, toWall int64) (timeslices []timeslice) {
	var running string // a thread's ID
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
