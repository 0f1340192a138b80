package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// defaultSlack is the timer slack that Linux gives an ordinary thread.
const defaultSlack = 50 * time.Microsecond

// A stepConfig holds the settings of a step that do not depend on the rate.
type stepConfig struct {
	jitter.Config
	avoidTick bool // set a phase that keeps the deadlines away from the kernel's tick
}

// configAt returns a step's settings at one rate.
func (s *Sweep) configAt(step stepConfig, rate ticker.Rate) jitter.Config {
	c := step.Config
	c.Rate = rate
	if step.avoidTick {
		c.Phase, _ = s.tick.farthestPhase(rate)
	}
	return c
}

// tunings lists the steps from the cheapest to the most costly. Each step keeps the changes of the steps before it.
var tunings = []struct {
	name   string
	change func(*stepConfig)
}{
	{"time.Ticker", func(c *stepConfig) {
		c.Method = jitter.Ticker
		c.Policy = rt.Other
		c.CStates = jitter.Keep
	}},
	{"relative sleep", func(c *stepConfig) {
		c.Method = jitter.Relative
		c.Slack = defaultSlack
	}},
	{"absolute sleep", func(c *stepConfig) { c.Method = jitter.Absolute }},
	{"+ 1ns slack", func(c *stepConfig) { c.Slack = 0 }},
	{"+ phase", func(c *stepConfig) { c.avoidTick = true }},
	{"+ FIFO", func(c *stepConfig) { c.Policy = rt.FIFO }},
	{"+ C-states held", func(c *stepConfig) { c.CStates = jitter.Hold }},
	{"+ spin", func(c *stepConfig) { c.Spin = ticker.SpinAuto }},
}

// A Step holds the figures of one step: one entry of tunings, at one period. A step is measured in several short runs, its rounds.
//
// P50, P99 and Drift are the medians over the rounds of the worst thread's figure, and Max is the maximum of all rounds. Missed,
// Deadlines, CPUTime and Duration are totals.
type Step struct {
	Name      string         `json:"name"`
	Period    string         `json:"period"`
	Flags     string         `json:"flags"`             // the flags of jitter that give the step's settings
	Refused   string         `json:"refused,omitempty"` // why the step was not measured; empty if it was
	Rounds    int            `json:"rounds"`
	P50       jitter.Nanos   `json:"p50_ns"`
	P99       jitter.Nanos   `json:"p99_ns"`
	Max       jitter.Nanos   `json:"max_ns"`
	Drift     jitter.Nanos   `json:"drift_ns"`
	Missed    jitter.Count   `json:"missed"`
	Deadlines jitter.Count   `json:"deadlines"`
	CPUTime   jitter.Nanos   `json:"cpu_time_ns"`
	Duration  jitter.Nanos   `json:"duration_ns"`
	Verdict   jitter.Verdict `json:"verdict"`           // the worst verdict of any round
	Failure   string         `json:"failure,omitempty"` // the first limit that a round broke
	Passes    int            `json:"passes"`            // the number of rounds that met the limits
	Marginal  bool           `json:"marginal"`          // some rounds met the limits, and some did not
	// TooShort says that the period is too short for the machine: in a round that broke a limit, the sleeps that takt forced on the
	// thread explain at least half of the missed deadlines.
	TooShort bool `json:"too_short,omitempty"`

	rate            ticker.Rate
	config          stepConfig
	p50, p99, drift []jitter.Nanos // the worst thread's figure in each round
}

// probe runs each step briefly, and returns the usable steps. A change that the kernel refuses is left out of the later steps.
func (s *Sweep) probe(ctx context.Context, r *Report) (usable []*Step, err error) {
	for _, tuning := range tunings {
		r.Steps = append(r.Steps, Step{
			Name:    tuning.name,
			Period:  r.Period,
			P50:     jitter.Unknown,
			P99:     jitter.Unknown,
			Max:     jitter.Unknown,
			Drift:   jitter.Unknown,
			Missed:  jitter.Unknown,
			Verdict: jitter.None,
			rate:    s.Config.Rate,
		})
	}
	accepted := stepConfig{Config: jitter.Config{CPUs: s.Config.CPUs, Work: s.Config.Work, SkipCauses: true}}
	for i, tuning := range tunings {
		step := &r.Steps[i]
		step.config = accepted
		tuning.change(&step.config)
		if step.config.Policy == rt.FIFO {
			step.config.Priority = s.Config.Priority
		}
		step.Flags = flags(s.configAt(step.config, s.Config.Rate))
		_, phaseMatters := s.tick.farthestPhase(s.Config.Rate)
		if step.config.avoidTick && !accepted.avoidTick && !phaseMatters {
			step.Refused = "no phase is known to keep this period off the kernel's tick"
			accepted = step.config // the phase may still help at other periods
			continue
		}
		result, err := s.measure(ctx, step.config, s.Config.Rate, time.Millisecond)
		_, refused := errors.AsType[*rt.SettingError](err)
		// The sweep cannot do without its first step, or without a priority that the user asked for.
		required := i == 0 || (step.config.Priority != 0 && accepted.Priority <= 0)
		if refused && !required {
			step.Refused = err.Error()
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := checkThreadNames(s.Config.Limits, result); err != nil {
			return nil, err
		}
		accepted = step.config
		usable = append(usable, step)
		r.Machine = result.Machine
		s.memoryLocked = result.Obtained["memory"] == "locked"
		s.priority = result.Threads[0].Priority
	}
	return usable, nil
}

// checkThreadNames returns an error if one of limits names a thread that is not in r.
func checkThreadNames(limits []jitter.Limit, r *jitter.Result) error {
	var names []string
	for i := range r.Threads {
		names = append(names, r.Threads[i].Name)
	}
	return result.CheckThreadNames(limits, names)
}

// addRound adds the result of one round to the step's figures.
func (s *Step) addRound(r *jitter.Result) {
	if s.Rounds == 0 { // these were unknown until now
		s.Max = 0
		s.Missed = 0
	}
	s.Rounds++
	var p50, p99, drift jitter.Nanos
	for _, t := range r.Threads {
		p50 = max(p50, t.Latency.P50)
		p99 = max(p99, t.Latency.P99)
		if t.Drift.Duration().Abs() > drift.Duration().Abs() {
			drift = t.Drift
		}
		s.Max = max(s.Max, t.Latency.Max)
		s.Missed += t.Missed
		s.Deadlines += t.Deadlines()
	}
	s.p50 = append(s.p50, p50)
	s.p99 = append(s.p99, p99)
	s.drift = append(s.drift, drift)
	s.P50 = median(s.p50)
	s.P99 = median(s.p99)
	s.Drift = median(s.drift)
	s.CPUTime += r.CPUTime
	s.Duration += r.Duration
	s.Verdict = s.Verdict.Worse(r.Verdict)
	for _, j := range r.Limits {
		if j.Verdict != jitter.Pass && s.Failure == "" {
			s.Failure = j.String()
		}
	}
	if s.config.Method == jitter.Relative { // a relative sleep has no fixed deadlines, so it could pass any limit
		s.Missed = jitter.Unknown
		s.Verdict = jitter.None
		s.Failure = ""
		return
	}
	if r.Verdict == jitter.Pass {
		s.Passes++
	}
	s.Marginal = s.Passes > 0 && s.Passes < s.Rounds
	if r.Verdict == jitter.Fail && slices.ContainsFunc(r.Threads, s.restsExplainMisses) {
		s.TooShort = true
	}
}

// restsExplainMisses reports whether the sleeps that takt forced on t (its rests) account for at least half of t's missed
// deadlines.
func (s *Step) restsExplainMisses(t jitter.Thread) bool {
	rested := time.Duration(t.Rests) * wait.RestLength
	return t.Missed > 0 && 2*rested >= s.rate.Offset(int64(t.Missed))
}

func median(values []jitter.Nanos) jitter.Nanos {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// flags returns the command-line flags that give the settings in c.
func flags(c jitter.Config) string {
	s := fmt.Sprintf("--period %v --cpus %v --policy %s --cstates %s", c.Rate, c.CPUs, c.Policy, c.CStates)
	if c.Priority > 0 {
		s += fmt.Sprint(" --priority ", c.Priority)
	}
	if c.Method != jitter.Absolute {
		s += " --method " + string(c.Method)
	}
	if c.Slack > 0 {
		s += " --slack " + units.Exact(c.Slack)
	}
	if c.Phase > 0 {
		s += " --phase " + units.Exact(c.Phase)
	}
	if c.Spin != 0 {
		s += " --spin auto"
	}
	if c.Work > 0 {
		s += " --work " + units.Exact(c.Work)
	}
	return strings.ReplaceAll(s, "µ", "u")
}
