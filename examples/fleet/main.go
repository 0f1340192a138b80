// Fleet simulates many meters on one thread. Each sends its reading to a collector over UDP,
// on a schedule of its own, and answers requests. At the end, the fleet reports its own timing.
//
//	go run ./examples/fleet -meters 10000 -for 10s localhost:9000
//
// A reading is a line such as "meter 17 reading 42". Send "17" to the fleet's address to ask for one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

func main() {
	log.SetFlags(0)
	meters := flag.Int("meters", 10_000, "how many meters")
	period := flag.Duration("every", time.Second, "how often each one sends")
	length := flag.Duration("for", 10*time.Second, "how long to run")
	listen := flag.String("listen", "localhost:0", "the fleet's own address")
	flag.Parse()
	if flag.NArg() != 1 || *meters < 1 || *meters > maxMeters {
		log.Fatalf("usage: fleet [-meters 10000] [-every 1s] [-for 10s] [-listen ADDRESS] COLLECTOR, with 1 to %d meters", maxMeters)
	}
	if err := run(*listen, flag.Arg(0), *meters, *period, *length); err != nil {
		log.Fatal(err)
	}
}

func run(listen, collector string, meters int, period, length time.Duration) error {
	if period <= 0 || length <= 0 {
		return errors.New("-every and -for must be above zero")
	}
	minPeriod := time.Duration(meters) * minGap
	if period < minPeriod {
		return fmt.Errorf("one thread cannot send that often: with %d meters, -every must be at least %v", meters, minPeriod)
	}
	own, errOwn := net.ResolveUDPAddr("udp", listen)
	to, errTo := net.ResolveUDPAddr("udp", collector)
	if err := errors.Join(errOwn, errTo); err != nil {
		return err
	}
	conn, err := net.ListenUDP("udp", own)
	if err != nil {
		return err
	}
	defer conn.Close()
	log.Printf("%d meters answer at %v", meters, conn.LocalAddr())

	var loop ticker.Loop
	f, err := newFleet(&loop, conn, to, meters, ticker.Every(period))
	if err != nil {
		return err
	}
	if _, err := loop.At(loop.Now().Add(length), func(ticker.Tick) error { return ticker.Stop }); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := loop.Run(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	return report(os.Stdout, f.recorder.Result())
}

func report(w io.Writer, result *jitter.Result) error {
	for _, t := range result.Threads {
		const format = "%s: %v calls, %v missed; late by %v at the median, %v at p99 and %v at most\n"
		if _, err := fmt.Fprintf(w, format, t.Name, t.Cycles, t.Missed, t.Latency.P50, t.Latency.P99, t.Latency.Max); err != nil {
			return err
		}
	}
	return nil
}
