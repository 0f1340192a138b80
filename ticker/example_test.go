package ticker_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/takt/takt/ticker"
)

func ExampleRun() {
	deadlines := int64(0)
	err := ticker.Run(context.Background(), ticker.Every(50*time.Microsecond), func(t ticker.Tick) error {
		deadlines += 1 + t.Missed
		if deadlines >= 2000 {
			return ticker.Stop
		}
		return nil
	})
	fmt.Println(err)
	// Output: <nil>
}

// On a simulated clock, a call that overruns shows exactly what follows.
func ExampleLoop() {
	clock := ticker.NewSimClock(0)
	loop := ticker.Loop{Clock: clock}
	_, err := loop.Add(ticker.Task{Rate: ticker.Every(10 * time.Millisecond), Do: func(t ticker.Tick) error {
		fmt.Printf("tick %d at %v, missed %d\n", t.Index, time.Duration(t.Start), t.Missed)
		switch t.Index {
		case 1:
			clock.Spend(25 * time.Millisecond)
		case 4:
			return ticker.Stop
		}
		return nil
	}})
	if err != nil {
		log.Fatal(err)
	}
	if err := loop.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// tick 0 at 0s, missed 0
	// tick 1 at 10ms, missed 0
	// tick 3 at 35ms, missed 1
	// tick 4 at 40ms, missed 0
}

func ExampleParseRate() {
	rate, err := ticker.ParseRate("44.1kHz")
	fmt.Println(rate, rate.Offset(1), rate.Offset(44100), err)
	// Output: 44100/s 22.676µs 1s <nil>
}
