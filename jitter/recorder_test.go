package jitter

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/testing/resulttest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestRecorderFigures(t *testing.T) {
	clock := ticker.NewSimClock(5e9)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{Clock: clock}
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(10e6), Do: recorder.Wrap("motor", func(k ticker.Tick) error {
		clock.Spend(time.Millisecond)
		switch k.Index {
		case 50:
			clock.Spend(34 * time.Millisecond)
		case 99:
			return ticker.Stop
		}
		return nil
	})}))
	if err := loop.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	r := recorder.Result(testenv.Must(ParseLimit("finish.max=35ms")))
	got := r.Threads[0]
	if got.Name != "motor" || got.Cycles != 98 || got.Missed != 2 || got.Overruns != 1 ||
		got.Latency.Count != 100 || got.Latency.Max != 25e6 ||
		got.Work.Min != 1e6 || got.Work.Max != 35e6 || r.Duration != 991e6 || r.Verdict != Pass {
		t.Errorf("%v in %v: %+v", r.Verdict, r.Duration, got)
	}
	r = recorder.Result(testenv.Must(ParseLimit("finish.max=34ms")))
	if r.Verdict != Fail {
		t.Errorf("a broken limit gives %v", r.Verdict)
	}
	r = recorder.Snapshot(testenv.Must(ParseLimit("max=1h")))
	if r.Verdict != Incomplete {
		t.Errorf("a snapshot gives %v", r.Verdict)
	}
}

func nothing(ticker.Tick) error { return nil }

func tickAt(i int64) ticker.Tick {
	return ticker.Tick{
		Index: i,
		Due:   rt.Time(i * 1000),
		Start: rt.Time(i*1000 + i%700),
		Late:  time.Duration(i % 700),
		Rate:  ticker.Every(1000),
	}
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	do, i := new(Recorder).Wrap("", nothing), int64(0)
	n := testing.AllocsPerRun(1, func() {
		for range 50_000 {
			i++
			_ = do(tickAt(i))
		}
	})
	if n > 5 { // the runtime's own
		t.Errorf("%v allocations", n)
	}
}

func TestSnapshotsLoseNoCall(t *testing.T) {
	const calls = 100_000
	var recorder Recorder
	do, done := recorder.Wrap("", nothing), make(chan struct{})
	go func() {
		defer close(done)
		for i := range int64(calls) {
			_ = do(tickAt(i))
		}
	}()
	for last := Count(0); last < calls; {
		got := recorder.Snapshot().Threads[0]
		if got.Cycles < last || got.Missed != 0 || got.Cycles != Count(got.Latency.Histogram.Total())+got.Dropped {
			t.Fatalf("after %v: %v cycles, %v dropped", last, got.Cycles, got.Dropped)
		}
		last = got.Cycles
	}
	<-done
}

// A 10 ms task runs for a second, and its loop is blocked from tick 10 to the end.
func TestRecorderCountsAStallAcrossTheEnd(t *testing.T) {
	for _, blocker := range []string{"the task itself", "a recorded task", "another task"} {
		for _, returns := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/returns=%v", blocker, returns), func(t *testing.T) {
				clock := ticker.NewSimClock(1000e9)
				loop, recorder := ticker.Loop{Clock: clock}, Recorder{Clock: clock}
				var got *Result
				block := func(ticker.Tick) error {
					clock.Spend(rt.Time(1001e9).Sub(clock.Now()))
					if !returns {
						got = recorder.Result()
					}
					return ticker.Stop
				}
				testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(10e6), Do: recorder.Wrap("task", func(k ticker.Tick) error {
					if k.Index == 10 && blocker == "the task itself" {
						return block(k)
					}
					return nil
				})}))
				if blocker == "a recorded task" {
					testenv.Must(loop.At(1000_101e6, recorder.Wrap("hog", block)))
				} else {
					testenv.Must(loop.At(1000_101e6, block))
				}
				testenv.Check(t, loop.Run(t.Context()))
				if returns {
					clock.Spend(time.Hour) // which is after the run
					got = recorder.Result()
				}
				task := got.Threads[0]
				if task.Cycles != 11 || task.Missed != 89 || task.Latency.Max != 890e6 || got.Duration != 1e9 {
					t.Errorf("%v cycles, %v missed, max %v in %v", task.Cycles, task.Missed, task.Latency.Max, got.Duration)
				}
				expectVerdict(t, got, Fail, "missed=0", "missed=10%", "max=100ms", "p50=100ms", "mean=100ms", "finish.max=100ms")
				expectVerdict(t, got, Incomplete, "missed=100", "max=1h", "p50=1h", "mean=1h", "finish.max=1h", "work.max=1h", "duration=1s")
			})
		}
	}
}

func expectVerdict(t *testing.T, r *Result, want Verdict, limits ...string) {
	t.Helper()
	resulttest.SameVerdictLater(t, r)
	for _, limit := range limits {
		r.Judge(testenv.Must(ParseLimit(limit)))
		if r.Verdict != want {
			t.Errorf("%s gives %v, want %v: %v; ending %v, notes %q", limit, r.Verdict, want, r.Limits[0], r.Ending, r.Notes)
		}
	}
}

func TestRecorderPassesATaskThatWasRemoved(t *testing.T) {
	clock := ticker.NewSimClock(0)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{Clock: clock}
	task := testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(10e6), Do: recorder.Wrap("task", nothing)}))
	testenv.Must(loop.At(105e6, func(ticker.Tick) error { return task.Remove() }))
	testenv.Must(loop.At(1e9, recorder.Wrap("end", func(ticker.Tick) error { return ticker.Stop })))
	testenv.Check(t, loop.Run(t.Context()))
	expectVerdict(t, recorder.Result(), Pass, "missed=0", "max=1ns")
}

// Calls collect a little at a time. That must give the figures that collecting at once does.
func TestRecorderSpreadsStallsOverLaterCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	clock := ticker.NewSimClock(0)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{Clock: clock}
	want := account.New(1, true)
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(50e3), Do: recorder.Wrap("task", func(k ticker.Tick) error {
		var work int64
		if want.Stats.Cycles > 10_000 || random.IntN(100) == 0 { // in the second half, every call stalls
			work = random.Int64N(10e6)
		}
		if want.Stats.Cycles == 20_000 {
			work = 0
		}
		clock.Spend(time.Duration(work))
		want.Add(&sample.Sample{Due: int64(k.Due), Start: int64(k.Start), Late: int64(k.Late), Missed: k.Missed, Wake: sample.None, Work: work})
		if want.Stats.Cycles > 20_000 {
			return ticker.Stop
		}
		return nil
	})}))
	testenv.Check(t, loop.Run(t.Context()))
	r := recorder.Result()
	var expected Thread
	want.Fill(&expected, int64(r.Duration)+1, true)
	got := r.Threads[0]
	if got.Dropped != 0 ||
		!reflect.DeepEqual([]any{got.Latency, got.Finish, got.Intervals}, []any{expected.Latency, expected.Finish, expected.Intervals}) {
		t.Errorf("%v dropped; latency has %v samples, want %v", got.Dropped, got.Latency.Count, expected.Latency.Count)
	}
}

// The fast task waits 3 ms in every round, and so it does when the loop ends.
func TestRecorderPassesALoopThatEndsInAnOrdinaryWait(t *testing.T) {
	clock := ticker.NewSimClock(0)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{Clock: clock}
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(1e6), Do: recorder.Wrap("fast", nothing)}))
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(5e6), Do: func(k ticker.Tick) error {
		clock.Spend(4 * time.Millisecond)
		if k.Index == 10 {
			return ticker.Stop
		}
		return nil
	}}))
	testenv.Check(t, loop.Run(t.Context()))
	expectVerdict(t, recorder.Result(), Pass, "max=3ms")
}
