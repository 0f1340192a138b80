package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settlingTime is how much of each end of a run is left out: every tool causes interrupts as it starts and reports.
const settlingTime = 500 * time.Millisecond

// crossCPURows maps the rows of /proc/interrupts that count inter-processor interrupts on x86 to the names of their figures.
var crossCPURows = map[string]string{"TLB": "TLB shootdowns", "CAL": "function calls", "RES": "reschedules"}

var _ = register(suite{
	name:     "silence",
	about:    "interrupts that other CPUs send the measured one, beside cyclictest",
	rounds:   1,
	duration: time.Minute,
	needs:    []need{realTime, twoCPUs, needCyclictest, needShootdownCount},
	tables:   []table{silenceTable()},
})

func silenceTable() table {
	t := table{
		title: "50µs, FIFO, idle",
		note: "From /proc/interrupts, without the first and last half second. jitter writes a checkpoint every 10 s. " +
			"The counts include what other programs send, so the machine must be idle.",
		columns: []column{{"TLB shootdowns", count}, {"function calls", count}, {"reschedules", count}},
		contenders: []contender{
			interruptsContender("jitter", jitterWithCheckpoints()),
			interruptsContender("jitter --spin auto", jitterWithCheckpoints("--spin", "auto")),
			interruptsContender(dropInName, func(env *benchEnv, d time.Duration) command {
				return cyclictestCommand(env, []string{env.jitter, "cyclictest"}, fastPeriod, d, "-h1000")
			}),
		},
	}
	for _, c := range t.contenders {
		extra := excess("TLB shootdowns", c.name, "cyclictest")
		t.targets = append(t.targets, atMost("shootdowns, "+c.name+" − cyclictest", extra, 0, count))
	}
	t.contenders = append(t.contenders, interruptsContender("cyclictest", func(env *benchEnv, d time.Duration) command {
		return cyclictestCommand(env, []string{"cyclictest"}, fastPeriod, d, "-h1000")
	}))
	return t
}

// jitterWithCheckpoints returns a function that makes a jitter command with the flags in extra. The command writes its JSON to a
// file, which makes jitter save checkpoints during the run.
func jitterWithCheckpoints(extra ...string) func(*benchEnv, time.Duration) command {
	return func(env *benchEnv, d time.Duration) command {
		c := jitterCommand(env, []int{env.measuredCPU()}, fastPeriod, d, extra...)
		c.args[slices.Index(c.args, "--json")+1] = filepath.Join(env.dir, "silence.json")
		return c
	}
}

// interruptsContender returns a contender that counts the inter-processor interrupts on the measured CPU while program's command
// runs.
func interruptsContender(name string, program func(*benchEnv, time.Duration) command) contender {
	return contender{name: name, run: func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
		if d <= 2*settlingTime {
			return nil, fmt.Errorf("the duration must be over %v", 2*settlingTime)
		}
		p, err := program(env, d).start(ctx)
		if err != nil {
			return nil, err
		}
		var readings []figures
		for _, pause := range []time.Duration{settlingTime, d - 2*settlingTime} {
			select {
			case <-p.done:
				return nil, errors.Join(errors.New("it ended early"), p.err)
			case <-time.After(pause):
				readings = append(readings, crossCPUInterrupts(readProc("interrupts"), env.measuredCPU()))
			}
		}
		<-p.done
		for name, before := range readings[0] {
			readings[1][name] -= before
		}
		return readings[1], p.err
	}}
}

// crossCPUInterrupts returns the counts of inter-processor interrupts of cpu from text, the contents of /proc/interrupts.
func crossCPUInterrupts(text string, cpu int) figures {
	head, body, _ := strings.Cut(text, "\n")
	column := slices.Index(strings.Fields(head), fmt.Sprint("CPU", cpu))
	f := figures{}
	for row, name := range crossCPURows {
		counts := strings.Fields(procField(body, row))
		if column < 0 || column >= len(counts) {
			continue
		}
		n, err := strconv.ParseFloat(counts[column], 64)
		if err == nil {
			f[name] = n
		}
	}
	return f
}

func needShootdownCount(env *benchEnv) error {
	if _, ok := crossCPUInterrupts(readProc("interrupts"), env.measuredCPU())["TLB shootdowns"]; !ok {
		return errors.New("needs the TLB row of /proc/interrupts, which x86 has")
	}
	return nil
}
