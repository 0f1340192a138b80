package trace

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

const testThread = 5

func (g *testRing) wake(time, tid uint64) { g.put(sample(6, time, 12, tid)) }

// taskSwitch writes a switch. Its payload follows four bytes of length, so a field at offset 24 is in the upper half of a word.
func (g *testRing) taskSwitch(time, from, to uint64) {
	g.put(sample(2, 0, time, 68, 0, 0, from<<32, 0, 0, 0, to<<32, 0))
}

func wakesOf(events []Event) (text []string) {
	for _, e := range events {
		if e.Kind == Wake {
			text = append(text, fmt.Sprint(e.Time, e.Remote))
		}
	}
	return text
}

func TestWakeUpsAreFoundOnAnyCPU(t *testing.T) {
	own, first, second := newTestRing(), newTestRing(), newTestRing()
	own.globalTID = testThread
	own.taskSwitch(100, testThread, 7)
	first.wake(110, testThread) // an earlier one than the last before the span
	own.wake(120, 6)            // another thread's
	second.wake(150, testThread)
	first.wake(210, 6)
	first.wake(220, testThread)
	own.wake(250, testThread)
	own.taskSwitch(260, 7, testThread)
	second.wake(400, testThread) // after the span
	var r reader
	events, since := r.read(&own.ring, []*ring{&first.ring, &second.ring}, []Span{{200, 300}}, true)
	if !slices.Equal(wakesOf(events), []string{"150 true", "220 true", "250 false"}) || since != math.MinInt64 {
		t.Errorf("%q, complete since %d", wakesOf(events), since)
	}

	for range testRingSize / 16 {
		second.wake(500, 6)
	}
	_, since = r.read(&own.ring, []*ring{&second.ring}, []Span{{200, 300}}, true)
	if since != 500 {
		t.Errorf("with the other CPU's ring overwritten, it is complete since %d", since)
	}
}

func TestOnlyTheSpansAndTheirContextsAreDecoded(t *testing.T) {
	g := newTestRing()
	g.globalTID = testThread
	g.taskSwitch(1, testThread, 7)
	for time := uint64(2); time < 150; time++ {
		g.taskSwitch(time, 7+time%2, 8-time%2)
	}
	var r reader
	events, since := r.read(&g.ring, nil, []Span{{50, 52}, {100, 101}}, true)
	want := []int64{1}
	for _, span := range []Span{{50, 52}, {100, 101}} {
		for time := span.From - handlerEvents; time <= span.To; time++ {
			want = append(want, time)
		}
	}
	var got []int64
	for _, e := range events {
		got = append(got, e.Time)
	}
	if !slices.Equal(got, want) || since != math.MinInt64 {
		t.Errorf("%v, complete since %d", got, since)
	}
}

func TestWhichHandlersAreTimers(t *testing.T) {
	var d decoder
	for name, want := range map[string]bool{
		"arch_timer": true, "twd": true, "MCT": true, "mct_tick3": true, "Hyper-V stimer0": true, "timer2": true,
		"mct_comp_irq": false, "eth0": false, "IPI": false, "timerfd-test": false, "gtt": false,
	} {
		if d.isTimer(name) != want {
			t.Errorf("%s: not %v", name, want)
		}
	}
}

func TestATaskHasTheNameOfEachMoment(t *testing.T) {
	rename := func(from, to string) Event { return Event{Kind: Rename, Current: Task{Name: from}, Name: to} }
	events := []Event{
		{Kind: Switch, Next: Task{TID: 8, Name: "taskset"}},
		rename("taskset", "chrt"),
		rename("chrt", "servo"),
		{Kind: TimerEnter},
		rename("servo", "worker"), // a thread that it has started
		rename("servo", "true"),
		{Kind: Switch, Current: Task{TID: 8, PID: 8, Name: "true"}, Next: Task{TID: 9, Name: "make"}},
		rename("make", "worker"),
	}
	FillTasks(events)
	var got []string
	for _, e := range events[1:] {
		got = append(got, e.Current.Name+">"+e.Name)
	}
	want := []string{"taskset>chrt", "chrt>servo", "servo>", "servo>", "servo>true", "true>", "make>"}
	if !slices.Equal(got, want) || events[0].Next != (Task{TID: 8, PID: 8, Name: "taskset"}) {
		t.Errorf("%q, after %+v", got, events[0].Next)
	}
}
