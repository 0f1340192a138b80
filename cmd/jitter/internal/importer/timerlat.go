package importer

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
)

const timerlatMethod jitter.Method = "timerlat"

// rtla timerlat measures each wake-up at up to three stages. Each latency counts from the timer's expiry time.
const (
	stageIRQ    = iota // the timer's interrupt has begun
	stageThread        // the thread runs in the kernel
	stageUser          // the thread has been to user space
	stages             // the number of stages
)

var stageNames = [stages]string{"IRQ", "Thr", "Usr"}

// timerlatClock matches the duration of a run as rtla prints it: days, hours, minutes and seconds.
const timerlatClock = `(\d+) (\d\d):(\d\d):(\d\d)`

var (
	timerlatRules = lineRules{
		ignored: anyOf(
			`^# RTLA timerlat histogram$`,
			`^Timer Latency$`,
			`^CPU COUNT\s*(?:\|\s*cur\s+min\s+avg\s+max\s*)+$`,
			`^Saving (?:trace|event \S+ hist) to \S+$`,
		),
		fragment:     anyOf(`\d #\d+\s*\|`, `ALL #\d`, `\|\s+\d+\s+\d+\s+\d+`, `\b(?:over|count|min|avg|max):\s*\d+\s+\d`, `\bThr-\d\d\d`),
		timedCommand: regexp.MustCompile(`\btimerlat\b.*\s(?:-[a-z]*d|--duration)[= ]?[1-9]`),
		anyCommand:   regexp.MustCompile(`\btimerlat(?:\s|$)`),
	}

	timerlatLoss = regexp.MustCompile(`events missed|invalid events|results might not be accurate`)
)

// A timerlatRun is what the outputs of rtla timerlat hist and rtla timerlat top have in common.
type timerlatRun struct {
	unit     jitter.Nanos // the unit of the file's figures: 1 ns or 1 µs; 0 until it has been read
	duration jitter.Nanos
	cpus     []timerlatCPU
	doubts   doubts
	loss     string // rtla's newest warning about lost events; empty if there is none
	stopped  bool   // a threshold ended the run
}

// A timerlatCPU has a distribution for each stage that the file shows, and nil for the others.
type timerlatCPU struct {
	number int64
	stages [stages]*jitter.Distribution
}

// readTrailer reports whether line is one of the messages that rtla prints after a table, and records what it says.
func (t *timerlatRun) readTrailer(line string) bool {
	switch {
	case strings.Contains(line, "hit stop tracing"):
		t.stopped = true
	case timerlatLoss.MatchString(line):
		t.loss = line
	default:
		return t.stopped // rtla's analysis follows a stop; accept those lines, since the run can no longer pass
	}
	return true
}

// parseTimerlatClock converts parts, the four submatches of timerlatClock, to a duration, or to unknown.
func parseTimerlatClock(parts []string) jitter.Nanos {
	var f numberParser
	hours := f.decimal(parts[0])*24 + f.decimal(parts[1])
	length := seconds((hours*60+f.decimal(parts[2]))*60 + f.decimal(parts[3]))
	if f.err != nil {
		return unknown
	}
	return length
}

func (t *timerlatRun) result(s *scan) (*jitter.Result, error) {
	if len(t.cpus) == 0 || len(t.cpus) > rttests.MaxThreads {
		return nil, fmt.Errorf("it has figures for %d CPUs", len(t.cpus))
	}
	r := newResult("rtla timerlat", timerlatMethod)
	r.Duration = t.duration
	r.Notes = []string{"Wake is the last of timerlat's IRQ, Thr and Usr that the file has, and its maximum is the worst of them."}
	if t.unit == microsecond {
		r.Notes = append(r.Notes, roundedDownNote)
	}
	r.Notes = append(r.Notes, "The file does not record missed deadlines.", unknownEndingNote)
	if t.loss != "" {
		t.doubts.add("rtla lost some of its samples: %.120q.", t.loss)
	}
	for _, cpu := range t.cpus {
		wake := t.wakeOf(cpu)
		thread := newThreadOn(cpu.number, wake.Count)
		thread.Wake = wake
		r.Threads = append(r.Threads, thread)
	}
	t.checkStalls(r)
	t.checkCommandLine(r, s)
	switch {
	case t.stopped:
		r.Ending = jitter.Broke
	case s.cutShort():
		r.Ending = jitter.Interrupted
	}
	t.doubts.merge(s.doubts)
	return t.doubts.applyTo(r), nil
}

// wakeOf returns the distribution of cpu's last stage that has samples. If a wake-up never reached that stage, only a lower bound
// on its latency is known.
func (t *timerlatRun) wakeOf(cpu timerlatCPU) jitter.Distribution {
	const tolerance = 1 // in samples; the run may begin or end between two stages
	if cpu.stages[stageThread] == nil && cpu.stages[stageUser] == nil {
		t.doubts.add("The file times only the interrupt, and the thread woke later; run rtla without --no-thread.")
	}
	wake := unmeasured
	wake.Count = 0
	for stage, d := range cpu.stages {
		if d == nil {
			continue
		}
		higher := wake.Count > 0 && (d.Count == 0 || wake.Max > d.Max)
		if higher || wake.Count > d.Count+tolerance {
			t.doubts.add("Some wake-ups on CPU %d have no %s figure: the tracer stopped, or lost them.", cpu.number, stageNames[stage])
		}
		if d.Count == 0 {
			continue
		}
		earlierMax := wake.Max
		wake = *d
		if higher {
			wake.Max = earlierMax
			setPercentiles(&wake)
		}
	}
	return wake
}

// checkStalls adds a doubt for a CPU that stopped waking.
// All CPUs share one period, and a wake-up that never comes leaves no sample.
func (t *timerlatRun) checkStalls(r *jitter.Result) {
	if !t.duration.Known() {
		return
	}
	var maxCycles jitter.Count
	for _, thread := range r.Threads {
		maxCycles = max(maxCycles, thread.Cycles)
	}
	length := t.duration.Duration().Seconds()
	for _, thread := range r.Threads {
		if fallsBehind(length*float64(thread.Cycles)/float64(maxCycles), length) {
			t.doubts.add("%s has %v samples, where another CPU has %v: it stalled, or they were lost.", thread.Name, thread.Cycles, maxCycles)
		}
	}
}

// compareMaximum adds a doubt unless stated equals the highest maximum of any CPU at stage. stated comes from rtla's summary of
// all CPUs.
func (t *timerlatRun) compareMaximum(stage int, stated string) {
	var highest jitter.Nanos
	for _, cpu := range t.cpus {
		d := cpu.stages[stage]
		if d != nil && d.Count > 0 {
			highest = max(highest, d.Max)
		}
	}
	if jitter.Nanos(new(numberParser).integer(stated))*t.unit != highest {
		t.doubts.add("The summary of all CPUs gives %.20s as the maximum of %s, which is not that of the CPUs shown.", stated, stageNames[stage])
	}
}
