// Slowjob runs a job that works for 500 ms once a second, on the second. Sleeping
// for a second between jobs would fall behind by half a second each time.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/takt/takt/ticker"
)

func main() {
	if err := run(os.Stdout, ticker.Realtime, 5); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, clock ticker.Clock, jobs int64) error {
	loop := ticker.Loop{Clock: clock}
	_, err := loop.Add(ticker.Task{Rate: ticker.Every(time.Second), Do: func(t ticker.Tick) error {
		started := time.Unix(0, int64(t.Start)).UTC()
		fmt.Fprintf(out, "job %d started at %s\n", t.Index, started.Format("15:04:05.000000"))
		time.Sleep(500 * time.Millisecond) // the work
		if t.Index >= jobs-1 {
			return ticker.Stop
		}
		return nil
	}})
	if err != nil {
		return err
	}
	return loop.Run(context.Background())
}
