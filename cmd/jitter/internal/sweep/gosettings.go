package sweep

import (
	"fmt"
	"strings"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// goSettings returns the Go statements that give a program the settings of a step.
func (s *Sweep) goSettings(step *Step) string {
	c := s.configAt(step.config, step.rate)
	var lines []string
	if s.memoryLocked {
		lines = append(lines, "unlock, err := rt.LockMemory()")
	}
	if c.CStates == jitter.Hold {
		lines = append(lines, "release, err := rt.HoldLatency(0)")
	}
	if len(c.CPUs) > 1 {
		lines = append(lines, fmt.Sprintf("// Likewise for each CPU of %v.", c.CPUs))
	}
	lines = append(lines, "thread := "+s.goThread(c))
	if c.Method == jitter.Ticker {
		lines = append(lines, "undo, err := rt.LockThread(thread)", "ticks := time.NewTicker("+goDuration(c.Rate.Offset(1))+")")
		return strings.Join(lines, "\n")
	}
	loop := "Thread: thread"
	if c.Spin != 0 {
		loop += ", Spin: ticker.SpinAuto"
	}
	task := "Rate: " + goRate(c.Rate)
	if c.Phase > 0 {
		task += ", Phase: " + goDuration(c.Phase)
	}
	lines = append(lines, "loop := ticker.Loop{"+loop+"}", "task := ticker.Task{"+task+", Do: work}")
	return strings.Join(lines, "\n")
}

func (s *Sweep) goThread(c jitter.Config) string {
	fields := fmt.Sprintf("CPUs: rt.CPUSet{%d}, Exclusive: true", c.CPUs[0])
	if c.Policy == rt.FIFO {
		fields += fmt.Sprint(", Priority: ", s.priority)
	}
	if c.Slack > 0 {
		fields += ", Slack: " + goDuration(c.Slack)
	}
	return "rt.Config{" + fields + "}"
}

func goRate(r ticker.Rate) string {
	switch {
	case r.N == 1:
		return "ticker.Every(" + goDuration(r.Per) + ")"
	case r.Per == time.Second:
		return fmt.Sprintf("ticker.PerSecond(%d)", r.N)
	}
	return fmt.Sprintf("ticker.Rate{N: %d, Per: %s}", r.N, goDuration(r.Per))
}

// goDuration returns a Go expression for d, in the largest unit that divides it.
func goDuration(d time.Duration) string {
	switch {
	case d%time.Second == 0:
		return fmt.Sprintf("%d * time.Second", d/time.Second)
	case d%time.Millisecond == 0:
		return fmt.Sprintf("%d * time.Millisecond", d/time.Millisecond)
	case d%time.Microsecond == 0:
		return fmt.Sprintf("%d * time.Microsecond", d/time.Microsecond)
	}
	return fmt.Sprintf("%d * time.Nanosecond", d)
}
