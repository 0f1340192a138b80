package cause

import (
	"testing"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// Each trace shows a task that outranks the sampler, though not at first sight.
func TestAHiddenPreemptionIsNamed(t *testing.T) {
	const due, late = 1_000_000, 500_000 // ns
	sampler := trace.Task{TID: 1, PID: 1, Name: "jitter", Priority: 19}
	high := trace.Task{TID: 2, PID: 2, Name: "hog", Priority: 9}
	low := high
	low.Priority = 120
	for name, sleep := range map[string]trace.Event{
		"its priority rose as it ran":              {Time: due - 1000, Next: low},
		"the sampler slept just past its deadline": {Time: due + 1000, Next: high},
	} {
		sleep.Kind = trace.Switch
		sleep.Current = sampler
		sleep.State = trace.Sleeping
		var r Replay
		r.Reset(ThreadInfo{TID: sampler.TID, Priority: 80}, []trace.Event{
			sleep,
			{Time: due + 2000, Kind: trace.TimerEnter},
			{Time: due + 2500, Kind: trace.Wake, Next: sampler},
			{Time: due + 3000, Kind: trace.Exit, EntryKind: trace.TimerEnter},
			{Time: due + late - 1000, Kind: trace.Switch, Current: high, State: trace.Sleeping, Next: sampler},
		}, 0)
		s := Spike{Due: due, WakeTarget: due, Length: late}
		s.Parts = r.Parts(&s)
		got := Explain(&s)
		if got.Cause != result.CausePreempted || got.Name != "hog" {
			t.Errorf("%s: %+v, from %+v", name, got, s.Parts)
		}
	}
}
