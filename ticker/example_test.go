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

func ExampleTicks() {
	for tick, err := range ticker.Ticks(context.Background(), ticker.PerSecond(1000)) {
		if err != nil {
			log.Fatal(err)
		}
		if tick.Index >= 10 {
			break
		}
	}
	fmt.Println("done")
	// Output: done
}

// With StartNow, the first tick is at once.
func ExampleLoop_Ticks() {
	loop := ticker.Loop{Clock: ticker.NewSimClock(3e6)}
	task := ticker.Task{Rate: ticker.Every(10 * time.Millisecond), StartNow: true}
	for tick, err := range loop.Ticks(context.Background(), task) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(time.Duration(tick.Start))
		if tick.Index == 2 {
			break
		}
	}
	// Output:
	// 3ms
	// 13ms
	// 23ms
}

func ExampleChan() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel() // this stops the ticks
	ticks, err := ticker.Chan(ctx, ticker.PerSecond(1000))
	if err != nil {
		log.Fatal(err)
	}
	for deadlines := int64(0); deadlines < 10; {
		select {
		case tick := <-ticks:
			deadlines += 1 + tick.Missed
		case <-ctx.Done():
			return
		}
	}
	fmt.Println("done")
	// Output: done
}

func ExampleFeed() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ticks, feed := ticker.Feed()
	ended := make(chan error)
	go func() { ended <- ticker.Run(ctx, ticker.PerSecond(1000), feed) }()
	deadlines := int64(0)
	for {
		select {
		case tick := <-ticks:
			deadlines += 1 + tick.Missed
			if deadlines >= 10 {
				cancel()
			}
		case err := <-ended:
			fmt.Println(err)
			return
		}
	}
	// Output: context canceled
}

func ExampleSleep() {
	fmt.Println(ticker.Sleep(context.Background(), 250*time.Microsecond))
	// Output: <nil>
}

// A heartbeat puts off a watchdog, until its task ends itself.
func ExampleHandle_Reset() {
	const timeout = 25 * time.Millisecond
	loop := ticker.Loop{Clock: ticker.NewSimClock(0)}
	watchdog, err := loop.At(loop.Now().Add(timeout), func(t ticker.Tick) error {
		fmt.Println("timed out at", time.Duration(t.Start))
		return ticker.Stop
	})
	if err != nil {
		log.Fatal(err)
	}
	_, err = loop.Add(ticker.Task{Rate: ticker.Every(10 * time.Millisecond), Do: func(t ticker.Tick) error {
		if t.Index == 3 {
			return t.Handle.Remove()
		}
		return watchdog.Reset(t.Due.Add(timeout))
	}})
	if err != nil {
		log.Fatal(err)
	}
	if err := loop.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: timed out at 45ms
}
