package cause

import (
	"testing"

	"github.com/takt/takt/internal/engine"
)

func TestCauses(t *testing.T) {
	type evidence = engine.Evidence
	long, free := evidence{Timed: true, Waited: engine.Coarsen(45e6)}, evidence{Timed: true}
	for _, tt := range []struct {
		late int64
		evidence
		Activity
		cause   Kind
		culprit string
	}{
		{50e6, long, Activity{Task: "hog", Outranks: true, Only: true, RTPause: 50e6}, Preempted, "hog"},
		{50e6, long, Activity{Task: "one of several"}, Preempted, ""},
		{50e6, long, Activity{RTPause: 50e6}, Throttled, ""},
		{50e6, long, Activity{Throttlings: 1}, Throttled, ""},
		{5e6, evidence{Faults: 1, Major: 1, Blocked: true}, Activity{}, PageFault, ""},
		{5e6, evidence{Faults: 1}, Activity{}, Unknown, ""},
		{5e6, evidence{Held: engine.Coarsen(4e6)}, Activity{}, Runtime, ""},
		{300e3, free, Activity{Worst: true, SMIs: 1}, SMI, ""},
		{300e3, free, Activity{SMIs: 1}, Unknown, ""},
		{30e6, free, Activity{Worst: true, Stolen: 20e6}, Steal, ""},
		{300e6, free, Activity{Worst: true, Stolen: 20e6}, Unknown, ""},
		{30e6, evidence{Timed: true, Blocked: true}, Activity{Worst: true, Stolen: 20e6}, Unknown, ""},
		{30e6, evidence{}, Activity{Worst: true, Stolen: 20e6}, Unknown, ""},
		{300e3, free, Activity{Worst: true, Source: "eth0", Count: 900}, Interrupts, "eth0"},
		{30e6, free, Activity{Worst: true, Source: "eth0", Count: 900}, Unknown, ""},
	} {
		got := Explain(Spike{Late: tt.late, Evidence: tt.evidence, Activity: &tt.Activity})
		if got.Cause != tt.cause || got.Culprit != tt.culprit || len(got.Findings) == 0 {
			t.Errorf("%+v gave %+v", tt, got)
		}
	}
}

func TestRestDuringWorkIsBlamedForTheNextCycle(t *testing.T) {
	log := NewLog()
	log.Observe(&engine.Sample{Start: 5e3, Late: 5e3, Wake: 5e3, Work: 950e3, Paused: 1e6, Rested: true}, 0, 950e3)
	log.Observe(&engine.Sample{Due: 1e6, Start: 1955e3, Late: 955e3, Wake: engine.None, Work: 950e3}, 1e6, 950e3)
	got := log.Worst()
	if Explain(got[0]).Cause != Throttled || Explain(got[1]).Cause != Unknown {
		t.Errorf("%+v", got)
	}
}
