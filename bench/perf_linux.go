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

var needPerf = program("perf", "linux-perf")

func perfFile(l *lab) string { return filepath.Join(l.dir, "perf.data") }

// A turn is a task's stay on the measured CPU, as perf saw it.
type turn struct {
	span
	pid   int      // of its process, which perf gives when it leaves
	names []string // when it came and when it left, which differ after an exec
	// hidden says that perf saw the task come, but not leave: some kernels hide the threads of process 1.
	// The turn then takes in the next one too, and has that one's pid and last name.
	hidden bool
}

// underPerf returns c, with the task switches of one CPU, and the wake-ups at the sampler's priority, recorded into a file.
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

// readRecord reads a file that underPerf recorded. Wake-ups are on the wall clock, in order.
func readRecord(ctx context.Context, file string) (turns []turn, wakeUps []int64, err error) {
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
	turns = parseTurns(p.stdout.String(), toWall)
	if len(turns) == 0 {
		return nil, nil, errors.New("perf recorded no task switch")
	}
	return turns, parseWakeUps(p.stdout.String(), toWall), nil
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

func parseTurns(script string, toWall int64) (turns []turn) {
	var running string // a thread's ID
	for _, match := range switchLine.FindAllStringSubmatch(script, -1) {
		at, _ := strconv.ParseInt(match[2]+match[3], 10, 64) // the pattern admits only digits
		at += toWall
		if len(turns) > 0 {
			last := &turns[len(turns)-1]
			last.To = at
			last.names = append(last.names, match[4])
			last.pid, _ = strconv.Atoi(match[1])
			last.hidden = match[5] != running
		}
		turns = append(turns, turn{span: span{at, math.MaxInt64}, names: []string{match[6]}})
		running = match[7]
	}
	return turns
}
