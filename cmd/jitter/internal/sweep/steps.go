package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// The ladder goes from what costs least to what costs most. Each step keeps those before it.
var ladder = []struct {
	name   string
	change func(*jitter.Config)
}{
	{"time.Ticker", func(c *jitter.Config) { c.Method, c.Policy, c.CStates = jitter.Ticker, rt.Other, jitter.Keep }},
	{"relative sleep", func(c *jitter.Config) { c.Method, c.Slack = jitter.Relative, 50*time.Microsecond }},
	{"absolute sleep", func(c *jitter.Config) { c.Method = jitter.Absolute }},
	{"+ 1ns slack", func(c *jitter.Config) { c.Slack = 0 }},
	{"+ FIFO", func(c *jitter.Config) { c.Policy = rt.FIFO }},
	{"+ C-states held", func(c *jitter.Config) { c.CStates = jitter.Hold }},
	{"+ spin", func(c *jitter.Config) { c.Spin = ticker.SpinAuto }},
}

// A Step holds the figures of one step, on its worst thread. Max is the worst of
// the rounds, and the other durations are their medians.
type Step struct {
	Name      string         `json:"name"`
	Flags     string         `json:"flags"`
	Refused   string         `json:"refused,omitempty"` // why it was not measured
	Rounds    int            `json:"rounds"`
	P50       jitter.Nanos   `json:"p50_ns"`
	P99       jitter.Nanos   `json:"p99_ns"`
	Max       jitter.Nanos   `json:"max_ns"`
	Drift     jitter.Nanos   `json:"drift_ns"`
	Missed    jitter.Count   `json:"missed"`
	Deadlines jitter.Count   `json:"deadlines"`
	CPUTime   jitter.Nanos   `json:"cpu_time_ns"`
	Duration  jitter.Nanos   `json:"duration_ns"`
	Verdict   jitter.Verdict `json:"verdict"`           // the worst of the rounds
	Failure   string         `json:"failure,omitempty"` // the first limit that a round broke

	config          jitter.Config
	p50, p99, drift []jitter.Nanos
}

// probe tries each step briefly. One that the kernel refuses is left out of those above it.
func (s *Sweep) probe(ctx context.Context, r *Report) (usable []*Step, err error) {
	c := jitter.Config{CPUs: s.Config.CPUs, Work: s.Config.Work, SkipCauses: true}
	r.Steps = make([]Step, len(ladder))
	for i, rung := range ladder {
		const unknown = jitter.Unknown
		r.Steps[i] = Step{Name: rung.name, P50: unknown, P99: unknown, Max: unknown, Drift: unknown, Missed: unknown, Verdict: jitter.None}
	}
	for i, rung := range ladder {
		step := &r.Steps[i]
		step.config = c
		if rung.change(&step.config); step.config.Policy == rt.FIFO {
			step.config.Priority = s.Config.Priority
		}
		step.Flags = flags(step.config, s.Config.Rate)
		result, err := s.measure(ctx, step.config, s.Config.Rate, time.Millisecond)
		if _, refused := errors.AsType[*rt.SettingError](err); refused && i > 0 && (step.config.Priority == 0 || c.Priority > 0) {
			step.Refused = err.Error()
			continue
		} else if err != nil {
			return nil, err
		}
		c, usable, r.Machine = step.config, append(usable, step), result.Machine
	}
	return usable, nil
}

func (s *Step) add(r *jitter.Result) {
	if s.Rounds++; s.Rounds == 1 {
		s.Max, s.Missed = 0, 0
	}
	var p50, p99, drift jitter.Nanos
	for _, t := range r.Threads {
		p50, p99, s.Max = max(p50, t.Latency.P50), max(p99, t.Latency.P99), max(s.Max, t.Latency.Max)
		if s.Missed, s.Deadlines = s.Missed+t.Missed, s.Deadlines+t.Deadlines(); t.Drift.Duration().Abs() > drift.Duration().Abs() {
			drift = t.Drift
		}
	}
	median := func(all *[]jitter.Nanos, v jitter.Nanos) jitter.Nanos {
		*all = append(*all, v)
		slices.Sort(*all)
		return (*all)[len(*all)/2]
	}
	s.P50, s.P99, s.Drift = median(&s.p50, p50), median(&s.p99, p99), median(&s.drift, drift)
	s.CPUTime, s.Duration, s.Verdict = s.CPUTime+r.CPUTime, s.Duration+r.Duration, s.Verdict.Worse(r.Verdict)
	if i := slices.IndexFunc(r.Limits, func(j jitter.Judgement) bool { return j.Verdict != jitter.Pass }); i >= 0 && s.Failure == "" {
		s.Failure = r.Limits[i].String()
	}
	if s.config.Method == jitter.Relative { // it keeps no schedule, so its figures could pass anything
		s.Missed, s.Verdict, s.Failure = jitter.Unknown, jitter.None, ""
	}
}

// flags writes a step's settings for the command line.
func flags(c jitter.Config, rate ticker.Rate) string {
	s := fmt.Sprintf("--period %v --cpus %v --policy %s --cstates %s", rate, c.CPUs, c.Policy, c.CStates)
	if c.Priority > 0 {
		s += fmt.Sprint(" --priority ", c.Priority)
	}
	if c.Method != jitter.Absolute {
		s += " --method " + string(c.Method)
	}
	if c.Slack > 0 {
		s += " --slack " + units.Exact(c.Slack)
	}
	if c.Spin != 0 {
		s += " --spin auto"
	}
	if c.Work > 0 {
		s += " --work " + units.Exact(c.Work)
	}
	return strings.ReplaceAll(s, "µ", "u")
}
