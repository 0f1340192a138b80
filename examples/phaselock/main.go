// Phaselock keeps a 1 ms loop on the whole milliseconds of an outside clock, as a
// fieldbus master follows its devices' distributed clock. Here the outside clock
// is made up: it is 300 µs ahead, and runs 200 ppm fast.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const period = time.Millisecond

func main() {
	var loop ticker.Loop
	start := loop.Now()
	outside := func(t rt.Time) rt.Time { return t.Add(300*time.Microsecond + t.Sub(start)/5000) }
	// Printing can block, so it happens on another goroutine.
	offsets, printed := make(chan time.Duration, 16), make(chan struct{})
	go func() {
		defer close(printed)
		for offset := range offsets {
			fmt.Println("off by", offset)
		}
	}()
	calls := 0
	err := lock(&loop, outside, func(offset time.Duration) error {
		if calls%50 == 0 {
			offsets <- offset // there is room for all
		}
		if calls++; calls > 500 {
			return ticker.Stop
		}
		return nil
	})
	close(offsets)
	if <-printed; err != nil {
		log.Fatal(err)
	}
}

// lock steers a task onto the outside clock, and hands each offset to do.
func lock(loop *ticker.Loop, outside func(rt.Time) rt.Time, do func(offset time.Duration) error) error {
	var task *ticker.Handle
	var sum time.Duration
	task, err := loop.Add(ticker.Task{Rate: ticker.Every(period), Do: func(t ticker.Tick) error {
		// Judging the deadline, not the call, keeps wake-up jitter out of the servo.
		offset := (time.Duration(outside(t.Due))+period/2)%period - period/2
		sum += offset
		// The first term removes the offset, and the second learns the difference in rate.
		if err := task.Shift(-offset/8 - sum/256); err != nil {
			return err
		}
		return do(offset)
	}})
	if err != nil {
		return err
	}
	return loop.Run(context.Background())
}
