package jitter

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/ticker"
)

// settings returns what c asks for, leaving out the defaults that may fall back.
func (c Config) settings() Settings {
	s := Settings{
		"period": c.Rate.String(), "duration": units.Exact(c.Duration), "method": string(c.method()),
		"spin": units.Exact(c.Spin), "cpus": c.CPUs.String(), "policy": string(c.Policy), "cstates": string(c.CStates),
		"trace": string(c.Trace),
	}
	if c.Spin == ticker.SpinAuto {
		s["spin"] = "auto"
	}
	if len(c.Threads) > 0 {
		s["thread"] = strings.Join(c.Threads, ",")
	}
	if method.Like(c.method()).Polls || c.Method == Watch {
		delete(s, "period")
		delete(s, "spin")
	}
	if c.Priority > 0 {
		s["priority"] = strconv.Itoa(c.Priority)
	}
	for key, d := range map[string]time.Duration{
		"work": c.Work, "slack": c.Slack, "phase": c.Phase, "exit-latency": c.ExitLatency, "break-on": c.BreakOn,
	} {
		if d > 0 {
			s[key] = units.Exact(d)
		}
	}
	maps.DeleteFunc(s, func(_, value string) bool { return value == "" })
	return s
}

// obtained returns the settings that a run got. All its threads asked for the same, so the first speaks for them.
func (c Config) obtained(report *run.Report) Settings {
	first := &report.Threads[0]
	s := c.settings()
	if len(report.CPUs) > 0 {
		s["cpus"] = report.CPUs.String()
	}
	if report.Analysis != nil {
		s["trace"] = string(report.Analysis.Level())
	}
	if c.Method == Watch { // the rest is the program's own affair
		return s
	}
	s["cstates"] = string(report.CStates)
	s["policy"] = string(first.Settings.Policy)
	s["priority"] = strconv.Itoa(first.Settings.Priority)
	s["slack"] = units.Exact(first.Settings.Slack)
	s["memory"] = "unlocked"
	if report.MemoryLocked {
		s["memory"] = "locked"
	}
	if first.Settings.Slice > 0 {
		s["slice"] = units.Exact(first.Settings.Slice)
	}
	if first.WorkSteps > 0 {
		s["work_steps"] = strconv.FormatInt(first.WorkSteps, 10)
	}
	return s
}
