package main

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/takt/takt/internal/testing/pty"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const replyDelay = 120 * time.Microsecond

var _ = register(suite{
	name:   "reply",
	about:  "a device on a pseudo-terminal that answers 120 µs after each request",
	rounds: 3,
	needs:  []need{realTime, twoCPUs},
	tables: []table{replyTable(idle), replyTable(twoBusy)},
})

func replyTable(load programLoad) table {
	return table{
		title: load.name,
		note: "From a request's write to the reply's read, less 120 µs, as a real-time client in another process sees it. " +
			"This includes two trips through the terminal.",
		columns: []column{{"p50", nanoseconds}, {"p90", nanoseconds}, {"p99", nanoseconds}},
		contenders: []contender{
			{name: "Watch, zero Loop", inChild: load.during(measureReplies(watchDevice(0, rt.Config{})))},
			{name: "Watch, SpinAuto, FIFO", inChild: load.during(measureReplies(watchDevice(ticker.SpinAuto, rt.Config{Priority: priority})))},
			{name: "Read and time.Sleep", inChild: load.during(measureReplies(sleepDevice))},
		},
	}
}

// watchDevice returns a simulated device that answers each byte after replyDelay. It uses Loop.Watch, with the given Spin and Thread.
func watchDevice(spin time.Duration, thread rt.Config) func(context.Context, *os.File) error {
	return func(ctx context.Context, device *os.File) error {
		loop := ticker.Loop{Spin: spin, Thread: thread}
		b := make([]byte, 1)
		reply := func(ticker.Tick) error {
			_, err := device.Write(b)
			return err
		}
		_, err := loop.Watch(device, func(t ticker.Tick) error {
			_, err := device.Read(b)
			if err == nil {
				_, err = loop.At(t.Due.Add(replyDelay), reply)
			}
			return err
		})
		if err != nil {
			return err
		}
		return loop.Run(ctx)
	}
}

// sleepDevice is the same device, written with a blocking Read and time.Sleep.
func sleepDevice(_ context.Context, device *os.File) error {
	b := make([]byte, 1)
	for {
		if _, err := device.Read(b); err != nil {
			return err
		}
		time.Sleep(replyDelay)
		if _, err := device.Write(b); err != nil {
			return err
		}
	}
}

// measureReplies returns a function that runs the device serve on a pseudo-terminal, and returns the figures of the client role.
func measureReplies(serve func(context.Context, *os.File) error) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		device, port, err := pty.Open()
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		go func() { cancel(serve(ctx, device)) }()
		client, err := otherEnd("client", port, d).start(ctx)
		if err != nil {
			return nil, err
		}
		var f figures
		err = client.result(&f)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return f, err
	}
}

// The client [role] sends a byte to the inherited terminal about once a millisecond, and waits for the reply. It returns the
// percentiles of the round-trip time minus replyDelay.
var _ = registerRole("client", func(d time.Duration) (figures, error) {
	if err := syscall.SetNonblock(inheritedFD, false); err != nil {
		return nil, err
	}
	port := os.NewFile(inheritedFD, "port")
	cpus, err := rt.AllowedCPUs()
	if err != nil {
		return nil, err
	}
	if _, err := rt.LockThread(rt.Config{Priority: priority, CPUs: cpus[:1]}); err != nil {
		return nil, err
	}
	excess := make([]float64, 0, d/time.Millisecond)
	b := make([]byte, 1)
	end := rt.Now().Add(d)
	for rt.Now() < end {
		if err := rt.Monotonic.SleepUntil(rt.Now().Add(time.Millisecond)); err != nil {
			return nil, err
		}
		from := rt.Now()
		if _, err := port.Write(b); err != nil {
			return nil, err
		}
		if _, err := port.Read(b); err != nil {
			return nil, err
		}
		excess = append(excess, float64(rt.Now().Sub(from)-replyDelay))
	}
	return percentiles(excess), nil
})
