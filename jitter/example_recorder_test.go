package jitter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

// A motor is stepped every 10 ms, and one step takes 35 ms. The clock is simulated, so the figures are exact.
func ExampleRecorder() {
	clock := ticker.NewSimClock(0)
	loop := ticker.Loop{Clock: clock}
	recorder := jitter.Recorder{Clock: clock}
	step := func(t ticker.Tick) error {
		switch t.Index {
		case 50:
			clock.Spend(35 * time.Millisecond)
		case 99:
			return ticker.Stop
		}
		return nil
	}
	if _, err := loop.Add(ticker.Task{Rate: ticker.PerSecond(100), Do: recorder.Wrap("motor", step)}); err != nil {
		log.Fatal(err)
	}
	if err := loop.Run(context.Background()); err != nil {
		log.Fatal(err)
	}

	limit, err := jitter.ParseLimit("missed=0")
	if err != nil {
		log.Fatal(err)
	}
	result := recorder.Result(limit)
	fmt.Println(result.Verdict)
	fmt.Println(result.Limits[0])
	// Output:
	// fail
	// missed 2 on motor is over the 0 limit
}
