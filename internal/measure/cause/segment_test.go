package cause

import (
	"slices"
	"testing"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

func TestCauseOfAWatchedThread(t *testing.T) {
	softirqd := trace.Task{TID: 3, Name: "ktimers/0", Priority: 98}
	asleep := []Segment{{From: 100e3, To: 1100e3, State: trace.Sleeping}}
	moved := []Segment{asleep[0], {From: 1090e3, To: 1100e3, CPU: 1, State: trace.Runnable, Remote: true}}
	moved[0].To = 1090e3
	deferred := slices.Concat(sleeps(lower), switched(1090, lower, trace.Sleeping, softirqd), wakes(1092, 1094), runs(softirqd))
	for name, c := range map[string]struct {
		spike    Spike
		segments []Segment
		cpus     [2]events
		want     Explanation
	}{
		"slack": {
			Spike{SlackEnd: 1080e3}, asleep, [2]events{slices.Concat(sleeps(idle), wakes(1085, 1088), runs(idle))},
			Explanation{Cause: result.CauseSlack},
		},
		"slack that the kernel did not use": {
			Spike{SlackEnd: 1080e3}, asleep, [2]events{slices.Concat(sleeps(higher), wakes(101, 103), runs(higher))},
			Explanation{Cause: result.CausePreempted, Name: "hog", PID: 8, Priority: 90},
		},
		"it waited on one CPU, and ran on another": {
			Spike{}, moved, [2]events{slices.Concat(sleeps(higher), wakes(101, 103)), runs(ordinary)},
			Explanation{Cause: result.CausePreempted, Name: "hog", Priority: 90},
		},
		"it waited on a CPU whose task is not on record": {
			Spike{}, moved, [2]events{wakes(101, 103), runs(ordinary)}, Explanation{Cause: result.CauseUnknown},
		},
		"a lower-priority task held up the thread that runs timers": {
			Spike{TimerTask: softirqd}, asleep, [2]events{deferred},
			Explanation{Cause: result.CausePreempted, Name: "low", PID: 9, Priority: 10},
		},
		"a late timer that needs no such thread": {Spike{}, asleep, [2]events{deferred}, Explanation{Cause: result.CauseTimerLate}},
		"it was in another wait": {
			Spike{WorkEnd: 1100e3}, asleep, [2]events{slices.Concat(sleeps(idle), runs(idle))}, Explanation{Cause: result.CauseBlocked},
		},
	} {
		s := c.spike
		s.Due = 100e3
		s.WakeTarget = s.Due
		s.Length = 1000e3
		var r Replay
		for _, segment := range c.segments {
			s.Parts = JoinParts(s.Parts, r.SegmentParts(fifo, &s, segment, c.cpus[segment.CPU], 0))
		}
		got := Explain(&s)
		if got != c.want || sumParts(s.Parts, func(*Part) bool { return true }) != s.Length {
			t.Errorf("%s: got %+v from %+v", name, got, s.Parts)
		}
	}
}
