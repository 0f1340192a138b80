package jitter

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/record"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// tenthOfASecond makes a call every millisecond, and stops after 100 ms.
var tenthOfASecond = isolate.Define("tenth of a second", func(c *isolate.Child[bool, bool]) error {
	_, err := c.Loop.Add(ticker.Task{Rate: ticker.Every(time.Millisecond), Do: c.Wrap(c.Args[0], func(k ticker.Tick) error {
		if k.Index == 99 {
			return ticker.Stop
		}
		return nil
	})})
	return err
})

// recordJobs runs jobs under one Recorder while pass lets time go by. It returns the figures after that, and at the end.
func recordJobs(t *testing.T, clock ticker.Clock, pass func(wait func()), names ...string) string {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	recorder := Recorder{recorder: record.Recorder{Facts: new(machine.Facts)}}
	var jobs []*isolate.Process[bool, bool]
	for _, name := range names {
		jobs = append(jobs, testenv.Must(tenthOfASecond.Start(ctx, isolate.Config{Clock: clock, Recorder: &recorder, Args: []string{name}})))
	}
	wait := func() {
		for _, job := range jobs {
			_ = job.Wait()
		}
	}
	pass(wait)
	snapshot := recorder.Snapshot()
	cancel()
	wait()
	if len(snapshot.Threads) != len(names) || snapshot.Threads[0].Name != names[0] || snapshot.Threads[0].Cycles < 50 {
		t.Fatalf("the snapshot has %+v", snapshot.Threads)
	}
	result := recorder.Result()
	threads := testenv.Must(json.Marshal([][]Thread{snapshot.Threads, result.Threads}))
	return fmt.Sprintf("%v %v %s", snapshot.Duration, result.Duration, threads)
}

func TestAJobOnVirtualTimeGivesTheSameFiguresEachTime(t *testing.T) {
	const half = 50500 * time.Microsecond
	for name, run := range map[string]func(*testing.T) string{
		"stepped": func(t *testing.T) string {
			clock := ticker.NewSteppedClock(0)
			return recordJobs(t, clock, func(func()) { clock.Step(half) }, "a", "b")
		},
		"simulated": func(t *testing.T) string {
			return recordJobs(t, ticker.NewSimClock(0), func(wait func()) { wait() }, "a")
		},
		"synctest": func(t *testing.T) (figures string) {
			synctest.Test(t, func(t *testing.T) {
				figures = recordJobs(t, nil, func(func()) { time.Sleep(half) }, "a", "b")
			})
			return figures
		},
	} {
		t.Run(name, func(t *testing.T) {
			first := run(t)
			for range 5 {
				again := run(t)
				if again != first {
					t.Fatalf("one run gave\n%s\nand another\n%s", first, again)
				}
			}
		})
	}
}
