package jitter

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/ticker"
)

// settings returns the requested settings as text, for Result.Asked. It leaves out the defaults that the kernel may refuse.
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
	if c.Method == Poll || c.Method == Watch {
		delete(s, "period")
		delete(s, "spin")
	}
	if c.Method == Watch {
		s["period"] = c.statedPeriods()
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

// statedPeriods returns c.Rate and c.Rates in the syntax of the --period flag of jitter watch.
func (c Config) statedPeriods() string {
	var periods []string
	if c.Rate.N > 0 {
		periods = append(periods, c.Rate.String())
	}
	for _, name := range slices.Sorted(maps.Keys(c.Rates)) {
		periods = append(periods, name+"="+c.Rates[name].String())
	}
	return strings.Join(periods, ",")
}
