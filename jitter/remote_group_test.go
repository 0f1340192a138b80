package jitter

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/record"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

type callback = func(ticker.Tick) error

// A groupPlan adds tasks to a loop on a SimClock, each wrapped in one group.
type groupPlan func(loop *ticker.Loop, wrap func(callback) callback)

func addTask(loop *ticker.Loop, period time.Duration, do callback) *ticker.Handle {
	return testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(period), Do: do}))
}

// stallAt has an unrecorded call take the loop's time, and then do something.
func stallAt(loop *ticker.Loop, at, stall time.Duration, then func() error) {
	testenv.Must(loop.At(loop.Now().Add(at), func(ticker.Tick) error {
		loop.Clock.(*ticker.SimClock).Spend(stall)
		return then()
	}))
}

func stop() error { return ticker.Stop }

var groupPlans = map[string]struct {
	plan groupPlan
	want Verdict // under max=50ms
}{
	"sound": {func(loop *ticker.Loop, wrap func(callback) callback) {
		for i := range time.Duration(100) {
			addTask(loop, (1+i%3)*10*time.Millisecond, wrap(nothing))
		}
		stallAt(loop, 99*time.Millisecond, 0, stop)
	}, Pass},
	"stalled at the end": {func(loop *ticker.Loop, wrap func(callback) callback) {
		addTask(loop, time.Millisecond, wrap(nothing))
		stallAt(loop, 2500*time.Microsecond, 100*time.Millisecond, stop)
	}, Fail},
	"removed while it is stalled": {func(loop *ticker.Loop, wrap func(callback) callback) {
		h := addTask(loop, time.Millisecond, wrap(nothing))
		stallAt(loop, 2500*time.Microsecond, 100*time.Millisecond, h.Remove)
		stallAt(loop, time.Second, 0, stop)
	}, Fail},
	"removed in time": {func(loop *ticker.Loop, wrap func(callback) callback) {
		h := addTask(loop, time.Millisecond, wrap(nothing))
		stallAt(loop, 2500*time.Microsecond, 0, h.Remove)
		stallAt(loop, 3*time.Millisecond, time.Second, stop)
	}, Pass},
	"one is never called": {func(loop *ticker.Loop, wrap func(callback) callback) {
		addTask(loop, time.Millisecond, wrap(nothing))
		wrap(nothing)
		stallAt(loop, 2500*time.Microsecond, 0, stop)
	}, Incomplete},
	"two share a wrapper": {func(loop *ticker.Loop, wrap func(callback) callback) {
		shared := wrap(nothing)
		addTask(loop, time.Millisecond, shared)
		addTask(loop, time.Millisecond, shared)
		stallAt(loop, 2500*time.Microsecond, 0, stop)
	}, Incomplete},
}

var plannedGroup = isolate.Define("planned fleet", func(c *isolate.Child[bool, bool]) error {
	c.Group("without tasks")
	groupPlans[c.Args[0]].plan(c.Loop, c.Group("fleet").Wrap)
	return nil
})

func TestAJobsGroupHasTheFiguresOfOneInTheProcess(t *testing.T) {
	limit := testenv.Must(ParseLimit("max=50ms"))
	figures := func(r *Recorder) string {
		result := r.Result(limit)
		if len(result.Threads) != 1 {
			t.Fatalf("%d threads", len(result.Threads))
		}
		x := result.Threads[0]
		return string(testenv.Must(json.Marshal([]any{
			result.Verdict, result.Duration, result.Notes, x.Name, x.Rate, x.Cycles, x.Missed, x.Unfinished, x.Latency, x.Work,
		})))
	}
	for name, tt := range groupPlans {
		here := Recorder{recorder: record.Recorder{Facts: new(machine.Facts)}}
		loop := ticker.Loop{Clock: ticker.NewSimClock(0)}
		tt.plan(&loop, here.Group("fleet").Wrap)
		testenv.Check(t, loop.Run(t.Context()))

		there := Recorder{recorder: record.Recorder{Facts: new(machine.Facts)}}
		config := isolate.Config{Clock: ticker.NewSimClock(0), Recorder: &there, Args: []string{name}}
		testenv.Check(t, testenv.Must(plannedGroup.Start(t.Context(), config)).Wait())
		if figures(&here) != figures(&there) || there.Result(limit).Verdict != tt.want {
			t.Errorf("%s: want %v, and\n%s\ngot\n%s", name, tt.want, figures(&here), figures(&there))
		}
		here.Retire("fleet")
		there.Retire("fleet")
		if here.Result(limit).Verdict != there.Result(limit).Verdict {
			t.Errorf("%s: once retired, the verdict is %v", name, there.Result(limit).Verdict)
		}
	}
}

const comingAndGoing = 60

// clients has a task for each client, which is removed from outside once it has been called. Then it sends a value, and idles.
var clients = isolate.Define("clients", func(c *isolate.Child[bool, bool]) error {
	var current *ticker.Handle
	var called bool
	var made int
	addTask(c.Loop, time.Millisecond, func(k ticker.Tick) error {
		if current != nil && !called {
			return nil
		}
		if current != nil {
			_ = current.Remove() // nothing else removes it
		}
		if made == comingAndGoing {
			c.Send(true)
			return k.Handle.Remove()
		}
		made++
		called = false
		current = addTask(c.Loop, time.Millisecond, c.Wrap(fmt.Sprint("client ", made%3), func(ticker.Tick) error {
			called = true
			return nil
		}))
		return nil
	})
	return nil
})

func TestRetireFreesTheTasksOfAJobThatGoesOn(t *testing.T) {
	for name, clock := range map[string]ticker.Clock{"in a child": nil, "on virtual time": ticker.NewSimClock(0)} {
		if clock == nil && runtime.GOOS != "linux" {
			continue
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		recorder := Recorder{recorder: record.Recorder{Facts: new(machine.Facts)}}
		before := liveHeap()
		p := testenv.Must(clients.Start(ctx, isolate.Config{Clock: clock, Recorder: &recorder}))
		testenv.Must(p.Receive(ctx))
		for i := range 3 { // the parent may not have heard of the last tasks yet
			recorder.Retire(fmt.Sprint("client ", i))
		}
		for deadline := time.Now().Add(20 * time.Second); liveHeap() > before+20e6; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s: the heap has grown by %d MB", name, (liveHeap()-before)/1e6)
			}
		}
		cancel()
		_ = p.Wait() // it is the context's error
		result := recorder.Result()
		var cycles Count
		for _, thread := range result.Threads {
			cycles += thread.Cycles
		}
		if cycles < comingAndGoing || result.Ending != Complete {
			t.Errorf("%s: %d calls, and it is %v: %q", name, cycles, result.Ending, result.Notes)
		}
	}
}

// betweenTasks has one task that removes itself, and many that are removed before their first call. Then it sends a value, and idles.
var betweenTasks = isolate.Define("between tasks", func(c *isolate.Child[bool, bool]) error {
	addTask(c.Loop, time.Millisecond, c.Wrap("client", func(k ticker.Tick) error { return k.Handle.Remove() }))
	uncalled, err := strconv.Atoi(c.Args[0])
	for i := range uncalled {
		c.Wrap(fmt.Sprint("client", []string{"", " too"}[i%2]), nothing)
	}
	stallAt(c.Loop, time.Second, 0, func() error {
		c.Send(true)
		return nil
	})
	return err
})

func TestOnlyAJobThatHasEndedCanPass(t *testing.T) {
	limit := testenv.Must(ParseLimit("max=1ms"))
	for _, uncalled := range []int{0, 5000} {
		for _, retired := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			recorder := Recorder{recorder: record.Recorder{Facts: new(machine.Facts)}}
			config := isolate.Config{Clock: ticker.NewSimClock(0), Recorder: &recorder, Args: []string{strconv.Itoa(uncalled)}}
			p := testenv.Must(betweenTasks.Start(ctx, config))
			testenv.Must(p.Receive(ctx))
			if retired {
				recorder.Retire("client")
			}
			running := recorder.Result(limit)
			cancel()
			_ = p.Wait() // it is the context's error
			ended := recorder.Result(limit)
			recorder.Retire("client")
			recorder.Retire("client too")
			got := []Verdict{running.Verdict, ended.Verdict, recorder.Result(limit).Verdict}
			want, threads := []Verdict{Incomplete, Pass, Pass}, 1
			if uncalled > 0 {
				want[1], threads = Incomplete, 3
			}
			if !slices.Equal(got, want) || len(ended.Threads) != threads {
				t.Errorf("%d uncalled, retired %v: %v, with %d threads and the notes %q", uncalled, retired, got, len(ended.Threads), ended.Notes)
			}
		}
	}
}

var silent = isolate.Define("silent", func(c *isolate.Child[bool, bool]) error {
	c.Wrap("never heard of", nothing)
	return nil
})

func TestAJobWithoutARecordYetKeepsAResultFromPassing(t *testing.T) {
	recorder := Recorder{recorder: record.Recorder{Facts: new(machine.Facts)}}
	config := isolate.Config{Clock: ticker.NewSimClock(0), Recorder: &recorder, Args: []string{"sound"}}
	testenv.Check(t, testenv.Must(tenthOfASecond.Start(t.Context(), config)).Wait())
	limit := testenv.Must(ParseLimit("max=1ms"))
	before := recorder.Result(limit).Verdict
	config.Clock = ticker.NewSimClock(0)
	testenv.Must(silent.Start(t.Context(), config))
	after := recorder.Result(limit).Verdict
	if before != Pass || after != Incomplete {
		t.Errorf("it went from %v to %v", before, after)
	}
}
