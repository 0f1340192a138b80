package jitter

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/testenv"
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
	if got.Name != "motor" || got.Cycles != 98 || got.Missed != 2 || got.Overruns != 1 || got.Latency.Count != 100 || got.Latency.Max != 25e6 ||
		got.Work.Min != 1e6 || got.Work.Max != 35e6 || r.Duration != 991e6 || r.Verdict != Pass {
		t.Errorf("%v in %v: %+v", r.Verdict, r.Duration, got)
	}
	if r := recorder.Result(testenv.Must(ParseLimit("finish.max=34ms"))); r.Verdict != Fail {
		t.Errorf("a broken limit gives %v", r.Verdict)
	}
	if r := recorder.Snapshot(testenv.Must(ParseLimit("max=1h"))); r.Verdict != Incomplete {
		t.Errorf("a snapshot gives %v", r.Verdict)
	}
}

func nothing(ticker.Tick) error { return nil }

func tickAt(i int64) ticker.Tick {
	return ticker.Tick{Index: i, Due: rt.Time(i * 1000), Start: rt.Time(i*1000 + i%700), Late: time.Duration(i % 700), Rate: ticker.Every(1000)}
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	do, i := new(Recorder).Wrap("", nothing), int64(0)
	if n := testing.AllocsPerRun(1, func() {
		for range 50_000 {
			i++
			_ = do(tickAt(i))
		}
	}); n > 5 { // the runtime's own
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

func TestSilentTaskIsNoPass(t *testing.T) {
	clock := ticker.NewSimClock(1000e9)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{Clock: clock}
	testenv.Must(loop.At(0, recorder.Wrap("long past", nothing)))
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(20e6), Do: recorder.Wrap("starved", nothing)}))
	testenv.Must(loop.At(1000_110e6, recorder.Wrap("hog", func(ticker.Tick) error { clock.Spend(890e6); return ticker.Stop })))
	_ = loop.Run(t.Context())
	if r := recorder.Result(testenv.Must(ParseLimit("missed=0"))); r.Verdict != Incomplete || len(r.Notes) != 1 || r.Duration != 1e9 {
		t.Errorf("%v in %v: %q", r.Verdict, r.Duration, r.Notes)
	}
}
