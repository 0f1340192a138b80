package jitter

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestIdleStatesAreDisabledCheckedAndRestored(t *testing.T) {
	cpu := lastCPU()[0]
	idle := rt.Idle{Root: testenv.Tree(t, testenv.IdleFiles(cpu, cpu+1))}
	before := idle.States(cpu)
	c := Config{Rate: ticker.Every(1e6), CPUs: lastCPU(), CStates: Disable, ExitLatency: 2000, root: machine.Root(idle.Root)}
	ctx, stop := context.WithCancel(t.Context())
	run := testenv.Must(Start(ctx, c))
	if idle.States(cpu)[1].Disabled || !idle.States(cpu)[2].Disabled || idle.States(cpu + 1)[2].Disabled {
		t.Errorf("during the run: %+v", idle.States(cpu))
	}
	before[2].Entries = 103 // as a governor that pays no heed would have it
	if err := os.WriteFile(c.root.Path(machine.CPUDir+"cpu"+lastCPU().String()+"/cpuidle/state2/usage"), []byte("103\n"), 0o600); err != nil {
		t.Error(err)
	}
	stop()
	r := testenv.Must(run.Wait())
	got := r.Threads[0].Idle
	c6 := IdleState{Name: "C6", ExitLatency: 133e3, Barred: true, Entries: 3}
	if !slices.Equal(idle.States(cpu), before) || got[1].Barred || got[2] != c6 ||
		r.Obtained["cstates"] != "disable" {
		t.Errorf("reported %+v, left %+v", got, idle.States(cpu))
	}

	c.root, c.Duration = machine.Root(t.TempDir()), time.Millisecond
	kept := testenv.Must(Measure(t.Context(), c))
	if kept.Obtained["cstates"] != "keep" || !strings.Contains(strings.Join(kept.Notes, ""), "no cpuidle") {
		t.Errorf("without cpuidle: %v, %q", kept.Obtained, kept.Notes)
	}
}

func TestBreakMarksAndStopsTheTrace(t *testing.T) {
	for _, method := range []Method{Absolute, Callback} {
		root := machine.Root(testenv.Tree(t, map[string]string{"sys/kernel/tracing/trace_marker": "", "sys/kernel/tracing/tracing_on": "1"}))
		c := Config{Rate: ticker.Every(1e6), Duration: time.Minute, Method: method, BreakOn: 1, TraceMark: true, root: root}
		r := testenv.Must(Measure(t.Context(), c))
		mark, _ := root.Text("sys/kernel/tracing/trace_marker")
		if r.Ending != Broke || r.Verdict != Incomplete || mark != "takt: a cycle began more than 1ns late" ||
			!slices.ContainsFunc(r.Threads, func(t Thread) bool { return len(t.Spikes) > 0 }) {
			t.Errorf("%s: %v, %v, marked %q", method, r.Ending, r.Verdict, mark)
		}
		if _, err := Measure(t.Context(), c); err == nil || !strings.Contains(err.Error(), "tracing is off") {
			t.Errorf("a second run gives %v", err)
		}
	}
}
