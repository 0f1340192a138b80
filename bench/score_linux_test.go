package main

import (
	"maps"
	"testing"
	"time"

	"github.com/takt/takt/jitter"
)

func TestScoreCatchesWrongAnswers(t *testing.T) {
	timeslices := parseTimeslices(`
 0 1.000000000: prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=planted next_pid=7 next_prio=9
 7 1.000001000: prev_comm=planted prev_pid=7 prev_prio=9 prev_state=S ==> next_comm=Web Content next_pid=8 next_prio=120
`, -1e9)
	spike := func(at int64, culprit string, parts ...jitter.Part) jitter.Spike {
		return jitter.Spike{Time: time.Unix(0, at), Latency: 400, Cause: jitter.CausePreempted, Culprit: culprit, Parts: parts}
	}
	got := score([]jitter.Spike{
		spike(0, "planted"),
		spike(500, "Web Content"), // before it ran
		spike(2000, "Web Content"),
		spike(3000, "", jitter.Part{Kind: jitter.PartTask, PID: 7}), // after it left
	}, func(s jitter.Spike) bool { return isPlanted(s, []span{{0, 1000}}) }, timeslices, blames(jitter.CausePreempted, plantedName))
	want := figures{"kept": 4, "planted": 2, "named rightly": 0.5, "absent culprits": 2, "unknown": 0}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATaskThatPerfOnlySawSwitchedInIsNotAbsent(t *testing.T) {
	timeslices := parseTimeslices(`
 0 1.000000000: prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R ==> next_comm=init next_pid=3 next_prio=120
 7 1.000001000: prev_comm=planted prev_pid=7 prev_prio=9 prev_state=S ==> next_comm=other next_pid=8 next_prio=120
 8 1.000002000: prev_comm=other prev_pid=8 prev_prio=120 prev_state=S ==> next_comm=swapper/1 next_pid=0 next_prio=120
`, -1e9)
	absent := func(at int64, name string) bool {
		parts := []jitter.Part{{Kind: jitter.PartTask, Name: name, PID: 1}}
		return namesAbsentTask(jitter.Spike{Time: time.Unix(0, at), Latency: 400, Parts: parts}, timeslices)
	}
	if absent(0, "init") {
		t.Error("a hidden task is absent from its own timeslice")
	}
	if !absent(0, "ghost") || !absent(1200, "init") || !absent(1200, "other") {
		t.Error("a wrong name, time or process passes")
	}
}
