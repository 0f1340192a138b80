package activity

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/jitter/internal/cause"
	"github.com/takt/takt/rt"
)

func TestActivityComparesWithTheUsual(t *testing.T) {
	at := func(t rt.Time, steady, burst int64, stolen time.Duration) reading {
		interrupts := map[string][]int64{"steady": {0, steady}, "burst": {0, burst}}
		return reading{machine.Activity{Interrupts: interrupts, Stolen: map[int]time.Duration{1: stolen}}, t}
	}
	d := Monitor{first: at(1e9, 0, 0, 0), before: at(11e9, 1e6, 100, 1e9), last: at(12e9, 1.1e6, 600, 1.15e9)}
	got := d.compare(rt.Settings{CPUs: rt.CPUSet{1}})
	want := cause.Activity{Length: 1e9, Stolen: 40e6, Source: "burst", Count: 500, Usual: 10}
	if got != want {
		t.Errorf("got %+v", got)
	}
}

func TestTaskOfShortRunsIsNotBlamedForALongWait(t *testing.T) {
	d := Monitor{tasks: map[int]machine.Task{7: {Name: "irq", CPU: 1, Priority: 90, Ran: 50e6, Runs: 1000}}}
	for waited, want := range map[time.Duration]bool{4e6: false, 60e3: true} {
		var s cause.Activity
		d.blame(&s, rt.Settings{CPUs: rt.CPUSet{1}, Policy: rt.FIFO, Priority: 80}, waited)
		if s.Only != want {
			t.Errorf("for %v: %+v", waited, s)
		}
	}
}
