package main

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/takt/takt/jitter"
)

func TestWatchJudgesWhyACycleWasLong(t *testing.T) {
	requireWatch(t)
	if runtime.NumCPU() < 2 {
		t.Skip("needs two CPUs, since a real-time task computes on one")
	}
	program := compileC(t, "long_cycles.c")
	for reason, want := range map[string]jitter.Culprit{
		"lock":      {Cause: jitter.CauseBlocked, Name: "holder", Summary: "for holder, which ran in helper"},
		"inversion": {Cause: jitter.CauseInversion, Name: "holder, preempted by hog", Summary: "which hog (priority 50) preempted"},
		"worker":    {Cause: jitter.CauseBlocked, Name: "worker", Summary: "for worker, which"},
		"job":       {Cause: jitter.CauseBlocked, Name: "job", Summary: "for job, which ran"},
		"pipe":      {Cause: jitter.CauseBlocked, Name: "reader", Summary: "for reader, which"},
		"redirect":  {Cause: jitter.CauseBlocked, Name: "reader", Summary: "for reader, which"},
		"reuse":     {Cause: jitter.CauseBlocked, Name: "reader", Summary: "for reader, which"},
		"fault":     {Cause: jitter.CausePageFault, Summary: "in page faults"},
		"compute":   {Cause: jitter.CauseOverrun, Name: "plan_path", Summary: "in plan_path"},
		"preempted": {Cause: jitter.CausePreempted, Name: "hog"},
	} {
		cpu := strconv.Itoa(runtime.NumCPU() - 1)
		p := prepareWatch(t, "--thread", "control", "--limit", "finish.max=2ms", "--", "taskset", "-c", cpu, program, reason, "9")
		code := p.run(t)
		r := p.saved(t)
		// A stall of the machine can make other cycles long, so the planted culprit need not come first.
		isPlanted := func(s jitter.Spike) bool {
			return s.Cause == want.Cause && strings.HasPrefix(s.Culprit, want.Name) && strings.Contains(s.Summary, want.Summary)
		}
		if code != exitFail || !slices.ContainsFunc(r.Threads[0].Spikes, isPlanted) {
			t.Errorf("%s: exit %d\n%s", reason, code, &p.stderr)
		}
		for _, s := range r.Threads[0].Spikes {
			if strings.Contains(s.Summary, "/log") {
				t.Errorf("%s: a file that was never written is named: %s", reason, s.Summary)
			}
			var sum jitter.Nanos
			for _, part := range s.Parts {
				sum += part.Length
			}
			if sum != s.Latency {
				t.Errorf("%s: the parts add up to %d: %+v", reason, sum, s)
			}
		}
	}
}
