package jitter

import (
	"bytes"
	"encoding/json"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A simGroup is a group on a loop with a simulated clock.
type simGroup struct {
	Recorder
	clock *ticker.SimClock
	loop  ticker.Loop
}

func newSimGroup() *simGroup {
	f := &simGroup{clock: ticker.NewSimClock(5e9)}
	f.loop.Clock = f.clock
	return f
}

func (f *simGroup) add(period time.Duration, do func(ticker.Tick) error) *ticker.Handle {
	return testenv.Must(f.loop.Add(ticker.Task{Rate: ticker.Every(period), Do: f.Group("fleet").Wrap(do)}))
}

// run runs the loop until a task that is not in the group stalls it and stops it.
func (f *simGroup) run(t *testing.T, after, stall time.Duration) {
	testenv.Must(f.loop.Add(ticker.Task{Rate: ticker.Every(time.Hour), StartNow: true, Phase: after, Do: func(ticker.Tick) error {
		f.clock.Spend(stall)
		return ticker.Stop
	}}))
	testenv.Check(t, f.loop.Run(t.Context()))
}

func (f *simGroup) judge(limit string) *Result { return f.Result(testenv.Must(ParseLimit(limit))) }

func TestGroupIsOneThreadThatOpens(t *testing.T) {
	f := newSimGroup()
	for range 500 {
		f.add(10*time.Millisecond, nothing)
		f.add(50*time.Millisecond, nothing)
	}
	f.run(t, 99*time.Millisecond, 0)
	r := testenv.Must(ReadResult(bytes.NewReader(testenv.Must(json.Marshal(f.judge("missed=0"))))))
	if len(r.Threads) != 1 || r.Threads[0].Cycles != 6000 || r.Threads[0].Rate.N != 0 || r.Verdict != Pass || r.Duration != 90e6 {
		t.Errorf("%v in %v: %+v", r.Verdict, r.Duration, r.Threads)
	}
	if f.Interval().Threads[0].Cycles != 6000 || f.Interval().Threads[0].Cycles != 0 {
		t.Error("the intervals do not divide the calls")
	}
}

func TestGroupCountsAStallWithEachTasksPeriod(t *testing.T) {
	f := newSimGroup()
	f.add(time.Millisecond, nothing)
	f.add(10*time.Millisecond, nothing)
	f.run(t, 500*time.Microsecond, 100*time.Millisecond)
	for range 2 { // retiring changes nothing
		r := f.judge("max=1h")
		if r.Threads[0].Missed != 110 || r.Verdict != Incomplete || f.judge("max=99ms").Verdict != Fail {
			t.Errorf("%v, with %v missed", r.Verdict, r.Threads[0].Missed)
		}
		f.Retire("fleet")
	}
}

func TestGroupCountsACallThatHasNotReturned(t *testing.T) {
	f := newSimGroup()
	f.add(5*time.Second, func(ticker.Tick) error {
		f.clock.Spend(time.Second)
		if f.judge("work.max=1h").Verdict != Incomplete || f.judge("work.max=999ms").Verdict != Fail {
			t.Errorf("%+v", f.Result().Threads)
		}
		return ticker.Stop
	})
	testenv.Check(t, f.loop.Run(t.Context()))
}

func TestGroupCannotPassWithATaskThatItCannotSee(t *testing.T) {
	f := newSimGroup()
	f.add(time.Millisecond, nothing)
	f.Group("fleet").Wrap(nothing)
	f.run(t, 1500*time.Microsecond, 0)
	before := f.judge("max=1h").Verdict
	f.Retire("fleet")
	after := f.judge("max=1h").Verdict
	if before != Incomplete || after != Pass {
		t.Errorf("a task that was never called gives %v, and %v once it is forgotten", before, after)
	}

	f = newSimGroup()
	shared := ticker.Task{Rate: ticker.Every(time.Millisecond), Do: f.Group("fleet").Wrap(nothing)}
	testenv.Must(f.loop.Add(shared))
	testenv.Must(f.loop.Add(shared))
	f.run(t, 1500*time.Microsecond, 0)
	if f.judge("max=1h").Verdict != Incomplete {
		t.Error("two tasks with one wrapper pass")
	}
}

func TestGroupStaysSmallAsTasksComeAndGo(t *testing.T) {
	const tasks = 30_000
	f := newSimGroup()
	before := liveHeap()
	g := f.Group("fleet")
	empty := liveHeap()
	wrappers := make([]func(ticker.Tick) error, tasks)
	for i := range wrappers {
		wrappers[i] = g.Wrap(nothing)
	}
	each := (liveHeap()-empty)/tasks - 8
	runtime.KeepAlive(wrappers)
	if empty-before > 6<<20 || each > 100 {
		t.Errorf("a group takes %d bytes, and a task %d", empty-before, each)
	}
	f.add(time.Millisecond, func(ticker.Tick) error {
		for range 100 {
			f.add(time.Millisecond, func(k ticker.Tick) error { return k.Handle.Remove() })
		}
		return nil
	})
	f.run(t, tasks/100*time.Millisecond, 0)
	grown := liveHeap() - empty
	if grown > 500<<10 || f.Snapshot().Threads[0].Cycles < tasks {
		t.Errorf("%v calls left %d bytes", f.Snapshot().Threads[0].Cycles, grown)
	}
}

func TestGroupDoesNotAllocate(t *testing.T) {
	do, i := new(Recorder).Group("").Wrap(nothing), int64(0)
	n := testing.AllocsPerRun(1, func() {
		for range 20_000 {
			i++
			_ = do(tickAt(i))
		}
	})
	if n > 5 { // the runtime's own
		t.Errorf("%v allocations", n)
	}
}

func TestGroupOnSeveralLoopsLosesNoCall(t *testing.T) {
	const loops, tasks, calls = 4, 50, 100
	var recorder Recorder
	var running sync.WaitGroup
	for i := range loops {
		f := newSimGroup()
		f.loop.Clock = ticker.NewSimClock(rt.Time(i) * 1e12)
		for range tasks {
			testenv.Must(f.loop.Add(ticker.Task{Rate: ticker.Every(time.Millisecond), Do: recorder.Group("fleet").Wrap(nothing)}))
		}
		running.Go(func() { f.run(t, calls*time.Millisecond-1, 0) })
	}
	for range 5 {
		recorder.Snapshot()
		recorder.Interval()
	}
	running.Wait()
	r := recorder.Result(testenv.Must(ParseLimit("p99=1ms")))
	if r.Threads[0].Cycles != loops*tasks*calls || r.Verdict != Pass || r.Duration > Nanos(time.Second) {
		t.Errorf("%v in %v, with %v cycles: %q", r.Verdict, r.Duration, r.Threads[0].Cycles, r.Notes)
	}
}

func BenchmarkGroupCall(b *testing.B) {
	g := new(Recorder).Group("")
	wrappers := make([]func(ticker.Tick) error, 100_000)
	for i := range wrappers {
		wrappers[i] = g.Wrap(nothing)
	}
	for i := 0; b.Loop(); i++ {
		_ = wrappers[i%len(wrappers)](tickAt(int64(i)))
	}
}
