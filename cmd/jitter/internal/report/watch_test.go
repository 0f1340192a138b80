package report

import (
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// healthyLoop returns a watched thread that needs no advice.
func healthyLoop() jitter.Thread {
	return jitter.Thread{
		Name: "servo", Policy: rt.FIFO, Priority: 80, Rate: ticker.Every(time.Millisecond), Cycles: 1000,
		Wake:    jitter.Distribution{Count: 1000, Mean: 60_000},
		Watched: &jitter.Watched{PID: 40, TID: 41, Threads: 1},
	}
}

func TestAdviceOnAProgramGoesByWhatWasSeen(t *testing.T) {
	culprit := func(pid int) func(*jitter.Result, *jitter.Thread) {
		return func(r *jitter.Result, _ *jitter.Thread) {
			r.Ranking.Culprits = []jitter.Culprit{{Cause: jitter.CausePreempted, Name: "logger", PID: pid, Priority: 90}}
		}
	}
	for name, c := range map[string]struct {
		change func(*jitter.Result, *jitter.Thread)
		want   string
	}{
		"sound":        {func(*jitter.Result, *jitter.Thread) {}, ""},
		"slack":        {func(_ *jitter.Result, t *jitter.Thread) { t.Watched.SlackLost = 45e6 }, "75% of the lateness"},
		"unused slack": {func(_ *jitter.Result, t *jitter.Thread) { t.Slack, t.Watched.SlackLost = 50_000, 1e6 }, ""},
		"ordinary":     {func(_ *jitter.Result, t *jitter.Thread) { t.Policy, t.Priority = rt.Other, 0 }, "no real-time priority (servo)"},
		"faults":       {func(_ *jitter.Result, t *jitter.Thread) { t.Watched.MinorFaults = 900 }, "It had 900 after waking"},
		"a few faults": {func(_ *jitter.Result, t *jitter.Thread) { t.Watched.MinorFaults = 3 }, ""},
		"unread faults": {func(_ *jitter.Result, t *jitter.Thread) {
			t.Watched.MinorFaults, t.Watched.MajorFaults = jitter.Unknown, jitter.Unknown
		}, ""},
		"an ordinary helper": {func(r *jitter.Result, _ *jitter.Thread) {
			helper := healthyLoop()
			helper.Helper, helper.Policy, helper.Priority, helper.Wake.Max = true, rt.Other, 0, 1e9
			r.Threads = append(r.Threads, helper)
		}, ""},
		"ordinary, beside a thread with a longer cycle": {func(r *jitter.Result, t *jitter.Thread) {
			t.Policy, t.Priority, t.Wake.Max = rt.Other, 0, 2e6
			other := healthyLoop()
			other.Spikes = []jitter.Spike{{Latency: 25e6}}
			r.Threads = append(r.Threads, other)
		}, ""},
		"ordinary, and within its limit": {func(r *jitter.Result, t *jitter.Thread) {
			t.Policy, t.Priority = rt.Other, 0
			r.Judge(testenv.Must(jitter.ParseLimit("wake.max=1s")))
		}, ""},
		"the watch itself": {culprit(99), "The watch itself"},
		"a sibling":        {culprit(40), "thread of the program itself"},
		"a stranger":       {culprit(77), "outrank it with a priority of 91"},
	} {
		r := &jitter.Result{Sampling: jitter.Sampling{Watched: true}, Threads: []jitter.Thread{healthyLoop()}, Ranking: &jitter.Ranking{}}
		r.Program = &jitter.Program{WatcherPID: 99}
		c.change(r, &r.Threads[0])
		got := advice(r, nil, maxListed)
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
