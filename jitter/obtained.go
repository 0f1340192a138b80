package jitter

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/rt"
)

// obtained is what a run got, where that can differ from what it asked for.
type obtained struct {
	cpus         rt.CPUSet // empty if no thread is pinned
	cstates      CStates
	memoryLocked bool
	trace        Trace       // empty with SkipCauses
	thread       rt.Settings // of the first thread
	workSteps    int64
}

// setup returns what verdicts and reports act on.
func (o obtained) setup(c Config) Setup {
	return Setup{Method: cmp.Or(c.Method, Absolute), CPUs: slices.Clone(o.cpus), Policy: o.thread.Policy, CStates: o.cstates, Trace: o.trace}
}

// settings formats o, and the rest of c, for a Result.
func (o obtained) settings(c Config) Settings {
	s := c.settings()
	s["cstates"] = string(o.cstates)
	s["policy"] = string(o.thread.Policy)
	s["priority"] = strconv.Itoa(o.thread.Priority)
	s["slack"] = units.Exact(o.thread.Slack)
	s["memory"] = "unlocked"
	if o.memoryLocked {
		s["memory"] = "locked"
	}
	if len(o.cpus) > 0 {
		s["cpus"] = o.cpus.String()
	}
	if o.thread.Slice > 0 {
		s["slice"] = units.Exact(o.thread.Slice)
	}
	if o.trace != "" {
		s["trace"] = string(o.trace)
	}
	if o.workSteps > 0 {
		s["work_steps"] = strconv.FormatInt(o.workSteps, 10)
	}
	return s
}
