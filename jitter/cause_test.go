package jitter

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestCauses(t *testing.T) {
	type evidence = engine.Evidence
	long, free := evidence{Timed: true, Waited: engine.Coarsen(45e6)}, evidence{Timed: true}
	for _, tt := range []struct {
		late int64
		evidence
		scene
		cause, culprit string
	}{
		{50e6, long, scene{task: "hog", outranks: true, only: true, rtPause: 50e6}, CausePreempted, "hog"},
		{50e6, long, scene{task: "one of several"}, CausePreempted, ""},
		{50e6, long, scene{rtPause: 50e6}, CauseThrottled, ""},
		{50e6, long, scene{throttlings: 1}, CauseThrottled, ""},
		{5e6, evidence{Faults: 1, Major: 1, Blocked: true}, scene{}, CausePageFault, ""},
		{5e6, evidence{Faults: 1}, scene{}, CauseUnknown, ""},
		{5e6, evidence{Held: engine.Coarsen(4e6)}, scene{}, CauseRuntime, ""},
		{300e3, free, scene{worst: true, smis: 1}, CauseSMI, ""},
		{300e3, free, scene{smis: 1}, CauseUnknown, ""},
		{30e6, free, scene{worst: true, stolen: 20e6}, CauseSteal, ""},
		{300e6, free, scene{worst: true, stolen: 20e6}, CauseUnknown, ""},
		{30e6, evidence{Timed: true, Blocked: true}, scene{worst: true, stolen: 20e6}, CauseUnknown, ""},
		{30e6, evidence{}, scene{worst: true, stolen: 20e6}, CauseUnknown, ""},
		{300e3, free, scene{worst: true, source: "eth0", count: 900}, CauseInterrupts, "eth0"},
		{30e6, free, scene{worst: true, source: "eth0", count: 900}, CauseUnknown, ""},
	} {
		if got := (&spike{late: tt.late, Evidence: tt.evidence, scene: &tt.scene}).explain(); got.Cause != tt.cause || got.Culprit != tt.culprit || len(got.Evidence) == 0 {
			t.Errorf("%+v gave %+v", tt, got)
		}
	}
}

func TestSceneComparesWithTheUsual(t *testing.T) {
	at := func(t rt.Time, steady, burst int64, stolen time.Duration) reading {
		return reading{machine.Activity{Interrupts: map[string][]int64{"steady": {0, steady}, "burst": {0, burst}}, Stolen: map[int]time.Duration{1: stolen}}, t}
	}
	d := detective{first: at(1e9, 0, 0, 0), before: at(11e9, 1e6, 100, 1e9), last: at(12e9, 1.1e6, 600, 1.15e9)}
	if got, want := d.scene(rt.Settings{CPUs: rt.CPUSet{1}}), (scene{length: 1e9, stolen: 40e6, source: "burst", count: 500, usual: 10}); got != want {
		t.Errorf("got %+v", got)
	}
}

func spikesAt(times []Nanos) (spikes []Spike) {
	for _, at := range slices.Sorted(slices.Values(times)) {
		spikes = append(spikes, Spike{At: at / 200e3 * 200e3, Latency: 300e3})
	}
	return spikes
}

func TestRecurrenceIsFoundButNotInvented(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	wrong := 0
	for range 300 {
		interval, events := Nanos(20e6+r.Int64N(64e9)>>r.IntN(10)), 20+r.IntN(200)
		var noise, mixed []Nanos
		for i, k := range r.Perm(events)[:20] {
			if mixed = append(mixed, Nanos(k)*interval+Nanos(r.IntN(50e3))); i < 12 {
				mixed = append(mixed, Nanos(r.Int64N(int64(events)*int64(interval))))
			}
		}
		for range keptSpikes {
			noise = append(noise, Nanos(r.Int64N(int64(events)*int64(interval))))
		}
		if got := recurrence(spikesAt(noise), 200e3); got != nil {
			t.Errorf("noise recurs: %+v", got)
		}
		if got := recurrence(spikesAt(mixed), 200e3); got == nil || (got.Interval-interval).Duration().Abs() > interval.Duration()/100 {
			wrong++
			t.Logf("%d events %v apart gave %+v", events, interval, got)
		}
	}
	if wrong > 3 { // with nine events in ten unseen, and noise, it can settle on a multiple
		t.Errorf("%d of 300 are wrong", wrong)
	}
}

func TestSpikesOnAllCPUs(t *testing.T) {
	rate := ticker.Every(200e3)
	threads := []Thread{{CPU: 0, Rate: rate, Spikes: spikesAt([]Nanos{1e9, 2e9})}, {CPU: 1, Rate: rate, Spikes: spikesAt([]Nanos{2e9 + 200e3, 3e9})}}
	if findPatterns(threads); threads[0].Spikes[0].AllCPUs || !threads[0].Spikes[1].AllCPUs || !threads[1].Spikes[0].AllCPUs || threads[1].Spikes[1].AllCPUs {
		t.Errorf("%+v", threads)
	}
}

func TestLargeSpikesRecurAmongSmallOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 7))
	var spikes []Spike
	for i := range Nanos(6) {
		spikes = append(spikes, Spike{At: i * 251e6, Latency: 3e6})
		for j := range Nanos(4) {
			spikes = append(spikes, Spike{At: i*251e6 + j*60e6 + Nanos(5e6+r.IntN(50e6)), Latency: 100e3})
		}
	}
	if got := recurrence(spikes, 200e3); got == nil || *got != (Recurrence{251e6, 6}) {
		t.Errorf("got %+v", got)
	}
}

func TestTaskOfShortRunsIsNotBlamedForALongWait(t *testing.T) {
	d := detective{tasks: map[int]machine.Task{7: {Name: "irq", CPU: 1, Priority: 90, Ran: 50e6, Runs: 1000}}}
	for waited, want := range map[time.Duration]bool{4e6: false, 60e3: true} {
		var s scene
		if d.blame(&s, rt.Settings{CPUs: rt.CPUSet{1}, Policy: rt.FIFO, Priority: 80}, waited); s.only != want {
			t.Errorf("for %v: %+v", waited, s)
		}
	}
}

func TestRestDuringWorkIsBlamedForTheNextCycle(t *testing.T) {
	c := newCollector(16, true)
	c.add(&engine.Sample{Start: 5e3, Late: 5e3, Wake: 5e3, Work: 950e3, Paused: 1e6, Rested: true})
	c.add(&engine.Sample{Due: 1e6, Start: 1955e3, Late: 955e3, Wake: engine.None, Work: 950e3})
	if got := c.spikes.result(0); got[0].Cause != CauseUnknown || got[1].Cause != CauseThrottled {
		t.Errorf("%+v", got)
	}
}
