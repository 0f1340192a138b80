package jitter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

func ExampleMeasure() {
	limit, err := jitter.ParseLimit("max=1m")
	if err != nil {
		log.Fatal(err)
	}
	result, err := jitter.Measure(context.Background(), jitter.Config{
		Rate:     ticker.Every(200 * time.Microsecond),
		Duration: 100 * time.Millisecond,
		Limits:   []jitter.Limit{limit},
	})
	if err != nil {
		log.Fatal(err)
	}
	first := result.Threads[0]
	fmt.Println(result.Verdict, "on", first.Cycles+first.Missed, "deadlines")
	// Output: pass on 500 deadlines
}
