// Phaselock keeps a 1 ms loop on the whole milliseconds of an outside clock, as a
// fieldbus master follows its devices' distributed clock. Here the outside clock
// is simulated: it is 300 µs ahead, and runs 200 ppm fast.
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
	outside := func(t rt.Time) rt.Time {
		gained := t.Sub(start) / 5000 // 200 ppm
		return t.Add(300*time.Microsecond + gained)
	}
	// Printing can block, so it happens on another goroutine.
	offsets := make(chan time.Duration, 16)
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		for offset := range offsets {
			fmt.Println("off by", offset)
		}
	}()
	calls := 0
	err := phaseLock(&loop, outside, func(offset time.Duration) error {
		if calls%50 == 0 {
			offsets <- offset // never blocks: the channel has room for all 11
		}
		calls++
		if calls > 500 {
			return ticker.Stop
		}
		return nil
	})
	close(offsets)
	<-printed
	if err != nil {
		log.Fatal(err)
	}
}

// phaseLock runs a task on loop whose deadlines follow the outside clock, and calls do with the offset of each deadline. outside
// converts a time on the loop's clock to the outside clock.
func phaseLock(loop *ticker.Loop, outside func(rt.Time) rt.Time, do func(offset time.Duration) error) error {
	var task *ticker.Handle
	var sum time.Duration
	task, err := loop.Add(ticker.Task{Rate: ticker.Every(period), Do: func(t ticker.Tick) error {
		// The offset is from the outside clock's nearest whole period. It uses the deadline,
		// not the time of the call, so that a late wake-up does not disturb the correction.
		offset := (time.Duration(outside(t.Due))+period/2)%period - period/2
		sum += offset
		// This is a PI controller: the first term removes the offset, and the second corrects the difference in clock rate.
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
