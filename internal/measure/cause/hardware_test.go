package cause

import (
	"slices"
	"testing"

	"github.com/takt/takt/internal/measure/trace"
)

func TestHardwareTimeIsOnlyWhatThePollSaw(t *testing.T) {
	away := func(state trace.State, next trace.Task, until int64) events {
		return slices.Concat(switched(102, sampler, state, next), switched(until, next, trace.Runnable, sampler))
	}
	heldOff := slices.Concat(switched(50, sampler, trace.Runnable, ordinary), switched(4098, ordinary, trace.Runnable, sampler))
	// The gaps begin at 100 µs.
	for name, c := range map[string]struct {
		gap               int64
		traced            events
		hardware, unknown int64
	}{
		"a stall":                      {1000, nil, 1000, 0},
		"a long stall":                 {500_000, nil, 500_000, 0},
		"a stall, then a tick":         {1000, timer(1090, 1095), 990, 0},
		"three ticks, each with a way": {30, slices.Concat(timer(105, 107), timer(113, 115), timer(121, 123)), 0, 0},
		"another task's turn":          {4000, away(trace.Runnable, ordinary, 4098), 0, 0},
		"starved":                      {500_000, away(trace.Runnable, higher, 500_098), 0, 500_000},
		"stopped":                      {500_000, away(trace.Stopped, idle, 500_098), 0, 500_000},
		"held off as the window opens": {4000, heldOff, 0, 0},
		"frozen":                       {1000, away(trace.Sleeping, idle, 1098), 0, 996},
		"held off an idle CPU":         {1000, away(trace.Runnable, idle, 1098), 0, 996},
	} {
		var replay Replay
		replay.Reset(ThreadInfo{TID: sampler.TID, Polls: true}, filled(c.traced), 0)
		s := Spike{Due: 100e3, Length: c.gap * 1000, WakeTarget: never}
		s.Parts = replay.Parts(&s)
		hardware, unknown := hardwareTime(&s)
		if hardware != c.hardware*1000 || unknown != c.unknown*1000 {
			t.Errorf("%s: %d ns of hardware and %d unknown, want %d and %d µs", name, hardware, unknown, c.hardware, c.unknown)
		}
	}
}
