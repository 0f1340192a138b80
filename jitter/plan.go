package jitter

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A ThreadConfig describes one thread of [Config.Threads].
type ThreadConfig struct {
	// Settings are applied as they are, and nothing falls back. With one CPU the thread is
	// pinned; with none it may run on any that the process inherited.
	Settings rt.Config
	// Rate is Config.Rate by default.
	Rate ticker.Rate
	// Start is the time from the start of the run to the thread's first deadline.
	Start time.Duration
	// SMIDevice is the msr device of the thread's CPU, such as /dev/cpu/2/msr.
	// If it is set, the thread counts system management interrupts in [Sample.SMIs].
	SMIDevice string
}

func (t ThreadConfig) validate(c Config) error {
	switch {
	case len(t.Settings.CPUs) > 1 || t.Settings.Exclusive:
		return errors.New("a thread takes one CPU or none, and cannot be exclusive")
	case t.Start < 0:
		return fmt.Errorf("the start %v is negative", t.Start)
	case t.SMIDevice != "" && len(t.Settings.CPUs) == 0:
		return errors.New("counting SMIs needs a CPU")
	}
	// The rest is checked as for a run of this thread alone.
	c.Threads = nil
	c.Rate = cmp.Or(t.Rate, c.Rate)
	c.Policy = t.Settings.Policy
	c.Priority = t.Settings.Priority
	return cmp.Or(t.Settings.Validate(), c.Validate())
}

// validatePlan checks Threads, and the settings for a program that does its own counting.
func (c Config) validatePlan() error {
	switch {
	case c.Align < 0:
		return fmt.Errorf("the alignment %v is negative", c.Align)
	case c.SkipFigures && (!c.Stream || len(c.Limits) > 0 || c.Work > 0):
		return errors.New("a run without figures needs a stream, and can have no limits or work")
	case c.Clock != rt.Monotonic && (c.Clock != rt.Realtime || !c.SkipFigures):
		return errors.New("the clock must be the monotonic one or, in a run without figures, the real-time one")
	case c.Method.runsGo() && (len(c.Threads) > 0 || len(c.OtherCPUs) > 0 || c.SkipFigures):
		return errors.New("a list of threads, other CPUs and a run without figures need method absolute or relative")
	case len(c.Threads) > 0 && (len(c.CPUs) > 0 || c.Policy != "" || c.Priority != 0 || c.Slack != 0):
		return errors.New("with a list of threads, give CPUs, policy, priority and slack for each thread")
	}
	for i, t := range c.Threads {
		if err := t.validate(c); err != nil {
			return fmt.Errorf("thread %d: %w", i, err)
		}
	}
	return nil
}

// pinnedCPUs returns the CPU of each thread that has one.
func pinnedCPUs(threads []ThreadConfig) (cpus rt.CPUSet) {
	for _, t := range threads {
		cpus = append(cpus, t.Settings.CPUs...)
	}
	return cpus
}

// shareCPUs tells each thread's guard how many threads like it would make the load on its CPU.
// Real-time threads that share a CPU must rest when together they fill it.
func shareCPUs(threads []*thread, inherited int) {
	const maxX16 = 1 << 20 // keeps the guard's products within 64 bits

	load := map[string]float64{} // wake-ups a nanosecond, by CPU; "" is for the unpinned threads
	for _, t := range threads {
		load[t.config.CPUs.String()] += 1 / float64(t.rate().Offset(1))
	}
	load[""] /= float64(inherited)
	for _, t := range threads {
		t.threadsX16 = int64(min(16*load[t.config.CPUs.String()]*float64(t.rate().Offset(1)), maxX16))
	}
}
