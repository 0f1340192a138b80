package pace_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

// Make 50 requests a second. The simulated clock makes the times exact; leave Clock out for real time.
func ExamplePacer() {
	clock := ticker.NewSimClock(0)
	pacer, err := pace.New(pace.Config{Rate: ticker.PerSecond(50), Clock: clock})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		if err := pacer.Wait(context.Background(), 1); err != nil {
			log.Fatal(err)
		}
		fmt.Println("request at", clock.Now().Sub(0))
	}
	// Output:
	// request at 0s
	// request at 20ms
	// request at 40ms
}

// Copy a stream at the speed of a serial line.
func ExampleNewWriter() {
	pacer, err := pace.New(pace.Config{Rate: pace.BitsPerSecond(9600)})
	if err != nil {
		log.Fatal(err)
	}
	slow := pace.NewWriter(context.Background(), os.Stdout, pacer)
	if _, err := io.Copy(slow, strings.NewReader("one byte at a time\n")); err != nil {
		log.Fatal(err)
	}
	// Output: one byte at a time
}

// Hand messages over ahead of their time. The queue's own thread writes each when it is due.
func ExampleQueue() {
	ctx := context.Background()
	queue, err := pace.NewQueue(os.Stdout, pace.QueueConfig{})
	if err != nil {
		log.Fatal(err)
	}
	rate := ticker.PerSecond(1000)
	start := rt.Now().Add(5 * time.Millisecond)
	for i := range int64(3) {
		if err := queue.SendAt(ctx, start.Add(rate.Offset(i)), fmt.Appendln(nil, "message", i)); err != nil {
			log.Fatal(err)
		}
	}
	if err := queue.Close(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(queue.Stats().Sent, "sent")
	// Output:
	// message 0
	// message 1
	// message 2
	// 3 sent
}

func ExampleParseRate() {
	rate, err := pace.ParseRate("10Mbit/s")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("1250 bytes take", rate.Offset(1250))
	// Output: 1250 bytes take 1ms
}
