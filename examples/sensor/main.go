//go:build linux

// Sensor simulates a serial device on a pseudo-terminal. It streams frames at the
// given rate, sends its status once a second, and answers each "?" 120 µs later.
//
//	go run ./examples/sensor -rate 2kHz    # prints the port; try: cat /dev/pts/N
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

const replyDelay = 120 * time.Microsecond

func main() {
	rate := ticker.PerSecond(1000)
	flag.Func("rate", "frames, such as 2kHz or 500us (default 1kHz)", func(s string) (err error) {
		rate, err = ticker.ParseRate(s)
		return err
	})
	priority := flag.Int("priority", 0, "real-time priority from 1 to 99; needs privilege")
	flag.Parse()

	device, port, err := openPTY()
	if err != nil {
		log.Fatal(err)
	}
	defer port.Close() // held open, so that clients can come and go
	fmt.Printf("The sensor is at %s; Ctrl-C ends.\n", port.Name())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var recorder jitter.Recorder
	loop := ticker.Loop{Spin: ticker.SpinAuto}
	loop.Thread.Priority = *priority
	if err := simulate(ctx, &loop, &recorder, device, rate); !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
	for _, t := range recorder.Result().Threads {
		fmt.Printf("%s: %v calls, %v missed, latency p50 %v, p99 %v, max %v\n",
			t.Name, t.Cycles, t.Missed, t.Latency.P50, t.Latency.P99, t.Latency.Max)
	}
}

// simulate runs the device. Its callbacks share one thread, and so need no lock.
func simulate(ctx context.Context, loop *ticker.Loop, recorder *jitter.Recorder, device *os.File, rate ticker.Rate) error {
	var out uart
	buffer := make([]byte, 64)
	send := func(kind string, n int64) error {
		line := append(buffer[:0], kind...)
		line = strconv.AppendInt(line, n, 10)
		line = append(line, '\n')
		return out.send(line)
	}

	sendFrame := recorder.Wrap("frames", func(t ticker.Tick) error {
		return send("frame ", t.Index)
	})
	// A real sensor skips no frame, so CatchUp makes the loop send overdue frames too.
	_, errFrames := loop.Add(ticker.Task{Rate: rate, CatchUp: math.MaxInt32, Do: sendFrame})
	_, errStatus := loop.Add(ticker.Task{Rate: ticker.Every(time.Second), Do: func(ticker.Tick) error {
		return send("status lost=", out.lost)
	}})

	replies := int64(0)
	reply := recorder.Wrap("replies", func(ticker.Tick) error {
		replies++
		return send("reply ", replies)
	})
	port, errWatch := loop.Watch(device, func(t ticker.Tick) error {
		n, err := device.Read(buffer)
		for _, c := range buffer[:n] {
			if c == '?' && err == nil {
				_, err = loop.At(t.Due.Add(replyDelay), reply) // Due is when the request was noticed
			}
		}
		return err
	})
	if err := errors.Join(errFrames, errStatus, errWatch); err != nil {
		return err
	}
	out = uart{port: port, pending: make([]byte, 0, 256)}
	return loop.Run(ctx)
}
