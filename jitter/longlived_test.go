package jitter

import (
	"bytes"
	"encoding/json"
	"runtime"
	"testing"
	"time"

	"github.com/takt/takt/internal/measure/record"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

func TestRecorderTimesWorkOnTheLoopsClock(t *testing.T) {
	clock := ticker.NewSimClock(0)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{}
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(1e6), Do: recorder.Wrap("task", func(k ticker.Tick) error {
		clock.Spend(900 * time.Microsecond)
		if k.Index == 9 {
			return ticker.Stop
		}
		return nil
	})}))
	testenv.Check(t, loop.Run(t.Context()))
	expectVerdict(t, recorder.Result(), Fail, "work.max=100us")
	expectVerdict(t, recorder.Result(), Pass, "work.max=900us")
}

func liveHeap() int64 {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

func TestRetiredTasksFreeTheirMemoryAndStayJudged(t *testing.T) {
	const sessions = 100
	before := liveHeap()
	clock := ticker.NewSimClock(0)
	var recorder Recorder
	var wrappers []func(ticker.Tick) error // a program may well keep them
	for i := range sessions {
		loop := ticker.Loop{Clock: clock}
		wrappers = append(wrappers, recorder.Wrap("session", func(k ticker.Tick) error {
			if i == 7 && k.Index == 3 {
				clock.Spend(25 * time.Millisecond)
			}
			if k.Index == 9 {
				return ticker.Stop
			}
			return nil
		}))
		testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(10e6), Do: wrappers[i]}))
		testenv.Check(t, loop.Run(t.Context()))
		recorder.Retire("session")
	}
	recorder.Wrap("never called", nothing)
	recorder.Retire("never called")
	grown := liveHeap() - before
	if grown > 3e6 {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
	runtime.KeepAlive(wrappers)
	r := recorder.Result()
	var deadlines Count
	for _, thread := range r.Threads {
		deadlines += thread.Deadlines()
	}
	if len(r.Threads) > 16 || deadlines != 10*sessions || len(recorder.recorder.Tasks.Sources(func(record.Source) {})) != 0 {
		t.Fatalf("%+v", r.Threads)
	}
	expectVerdict(t, r, Fail, "missed=0", "max=14ms", "p99=1ns", "missed=5%")
	expectVerdict(t, r, Pass, "missed=1", "max=15ms", "p50=1ns")
	testenv.Must(ReadResult(bytes.NewReader(testenv.Must(json.Marshal(r)))))
}

func TestIntervalsAddUpToTheWholeRun(t *testing.T) {
	clock := ticker.NewSimClock(0)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{}
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(10e6), Phase: 5e6, Do: recorder.Wrap("task", func(k ticker.Tick) error {
		if k.Index == 150 {
			clock.Spend(35 * time.Millisecond)
		}
		return nil
	})}))
	var got []Thread
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(1e9), Do: func(k ticker.Tick) error {
		got = append(got, recorder.Interval().Threads[0])
		if k.Index == 3 {
			return ticker.Stop
		}
		return nil
	}}))
	testenv.Check(t, loop.Run(t.Context()))
	for i, want := range []struct {
		deadlines, missed Count
		max               Nanos
	}{{0, 0, Unknown}, {100, 0, 0}, {100, 2, 25e6}, {100, 0, 0}} {
		g := got[i]
		if g.Deadlines() != want.deadlines || g.Missed != want.missed || g.Latency.Max != want.max ||
			g.Latency.Histogram.Total() != int64(want.deadlines) {
			t.Errorf("interval %d: %v deadlines, %v missed, max %v", i, g.Deadlines(), g.Missed, g.Latency.Max)
		}
	}
	expectVerdict(t, recorder.Result(), Pass, "missed=2")
}

func TestRecordOfAJobPassesOnlyIfWhole(t *testing.T) {
	for name, c := range map[string]struct {
		last isolate.Call
		want Verdict
	}{
		"ended":   {isolate.Call{End: true}, Pass},
		"running": {isolate.Call{Tick: tickAt(10)}, Incomplete},
		"died":    {isolate.Call{End: true, Died: true}, Incomplete},
		"lost":    {isolate.Call{End: true, Lost: 1}, Incomplete},
		"stalled": {isolate.Call{End: true, Overdue: time.Second}, Fail},
	} {
		t.Run(name, func(t *testing.T) {
			var recorder Recorder
			for i := range int64(10) {
				recorder.Record(isolate.Call{Name: "task", Tick: tickAt(i), Work: 100})
			}
			recorder.Record(c.last)
			expectVerdict(t, recorder.Result(), c.want, "max=1ms")
		})
	}
}
