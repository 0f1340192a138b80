package jitter

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/measure/record"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// runTask calls a task calls times at 1 kHz, in a loop that then ends.
func runTask(t *testing.T, clock *ticker.SimClock, calls int, do func(ticker.Tick) error) {
	loop := ticker.Loop{Clock: clock}
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(1e6), Do: func(k ticker.Tick) error {
		testenv.Check(t, do(k))
		calls--
		if calls == 0 {
			return ticker.Stop
		}
		return nil
	}}))
	testenv.Check(t, loop.Run(t.Context()))
}

func spending(clock *ticker.SimClock, work func() time.Duration) func(ticker.Tick) error {
	return func(ticker.Tick) error {
		clock.Spend(work())
		return nil
	}
}

func TestAGoodNamesakeHidesNoRetiredTask(t *testing.T) {
	clock := ticker.NewSimClock(0)
	var recorder Recorder
	recorder.Interval()
	runTask(t, clock, 1000, recorder.Wrap("task", spending(clock, func() time.Duration { return 700 * time.Microsecond })))
	runTask(t, clock, 300_000, recorder.Wrap("task", spending(clock, func() time.Duration { return 10 * time.Microsecond })))
	expectVerdict(t, recorder.Result(), Fail, "work.p99=100us", "work.mean=100us")
	recorder.Retire("task")
	expectVerdict(t, recorder.Result(), Fail, "work.p99=100us", "work.mean=100us")
	expectVerdict(t, recorder.Interval(), Fail, "work.p99=100us", "work.mean=100us")
}

func TestRetiringLowersNoJudgedFigure(t *testing.T) {
	const tasks = 100
	random := rand.New(rand.NewPCG(5, 5))
	clock := ticker.NewSimClock(0)
	var recorder Recorder
	each := Result{Sampling: record.Sampling()}
	for range tasks {
		usual, rarity, worst := 1+random.Int64N(300e3), 1+random.IntN(200), 1+random.Int64N(5e6)
		do := recorder.Wrap("task", spending(clock, func() time.Duration {
			if random.IntN(rarity) == 0 {
				return time.Duration(random.Int64N(worst))
			}
			return time.Duration(usual + random.Int64N(usual))
		}))
		runTask(t, clock, 1+random.IntN(500), do)
		each.Threads = append(each.Threads, recorder.Result().Threads[0])
		recorder.Retire("task")
	}
	kept := recorder.Result()
	if len(kept.Threads) > tasks/2 {
		t.Errorf("%d of %d tasks are kept apart", len(kept.Threads), tasks)
	}
	var limits []Limit
	for _, of := range []string{"", "work.", "finish."} {
		for _, figure := range []string{"mean", "max", "p1", "p25", "p50", "p75", "p90", "p95", "p99", "p99.9"} {
			limits = append(limits, testenv.Must(ParseLimit(of+figure+"=1h")))
		}
	}
	for share := range 100 {
		limits = append(limits, testenv.Must(ParseLimit(fmt.Sprintf("missed=%d%%", share+1))))
	}
	each.Judge(limits...)
	kept.Judge(limits...)
	for i, want := range each.Limits {
		got := kept.Limits[i]
		if got.Verdict != want.Verdict || (!strings.HasSuffix(want.Limit.String(), "%") && got.Value < want.Value) {
			t.Errorf("before: %v; after: %v", want, got)
		}
	}
}

func TestALiveTaskGoesOnAfterRetire(t *testing.T) {
	for name, before := range map[string]func(*ticker.SimClock, func(ticker.Tick) error){
		"not yet called": func(*ticker.SimClock, func(ticker.Tick) error) {},
		"called before":  func(clock *ticker.SimClock, do func(ticker.Tick) error) { runTask(t, clock, 10, do) },
	} {
		for _, collect := range []bool{false, true} {
			clock := ticker.NewSimClock(0)
			var recorder Recorder
			runTask(t, clock, 10, recorder.Wrap("task", nothing))
			recorder.Retire("task")
			var work time.Duration
			live := recorder.Wrap("task", spending(clock, func() time.Duration { return work }))
			before(clock, live)
			recorder.Retire("task")
			if collect {
				runtime.GC()
			}
			work = 700 * time.Microsecond
			runTask(t, clock, 100, func(k ticker.Tick) error {
				recorder.Retire("task")
				return live(k)
			})
			r := recorder.Result()
			if !slices.ContainsFunc(r.Threads, func(t Thread) bool { return t.Cycles == 100 && t.Work.Min == 700e3 }) {
				t.Errorf("%s, collected %v: the live task is not on record", name, collect)
			}
			expectVerdict(t, r, Fail, "work.max=100us")
			expectVerdict(t, r, Pass, "work.max=700us")
		}
	}
}

func TestRetireFreesTasksThatWereNeverCalled(t *testing.T) {
	before := liveHeap()
	var recorder Recorder
	var wrappers []func(ticker.Tick) error
	for range 80 {
		wrappers = append(wrappers, recorder.Wrap("task", nothing))
	}
	recorder.Retire("task")
	grown := liveHeap() - before
	if grown > 1e6 || len(recorder.Result().Threads) > 0 {
		t.Errorf("the heap has grown by %d bytes", grown)
	}
	runtime.KeepAlive(wrappers)
}

func TestRetireLetsTheLastCallEnd(t *testing.T) {
	clock := ticker.NewSimClock(0)
	loop, recorder := ticker.Loop{Clock: clock}, Recorder{}
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(1e6), Do: recorder.Wrap("task", func(k ticker.Tick) error {
		testenv.Check(t, k.Handle.Remove())
		recorder.Retire("task")
		clock.Spend(700 * time.Microsecond)
		return ticker.Stop
	})}))
	testenv.Check(t, loop.Run(t.Context()))
	expectVerdict(t, recorder.Result(), Fail, "work.max=100us")
	if len(recorder.recorder.Tasks.Sources(func(record.Source) {})) > 0 {
		t.Error("the task is not freed")
	}
}

func TestRetireLosesNoFirstCall(t *testing.T) {
	const tasks = 50
	var recorder Recorder
	for range tasks {
		do, done := recorder.Wrap("task", nothing), make(chan error)
		go func() { done <- do(tickAt(1)) }()
		recorder.Retire("task")
		testenv.Check(t, <-done)
	}
	var cycles Count
	for _, thread := range recorder.Result().Threads {
		cycles += thread.Cycles
	}
	if cycles != tasks {
		t.Errorf("%v calls are on record", cycles)
	}
}
