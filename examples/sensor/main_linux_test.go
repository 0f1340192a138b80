package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

func TestSensor(t *testing.T) {
	device, port, err := openPTY()
	if err != nil {
		t.Skipf("needs a pseudo-terminal: %v", err)
	}
	defer device.Close()
	defer port.Close()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	begin := time.Now()
	go func() { done <- simulate(ctx, new(ticker.Loop), new(jitter.Recorder), device, ticker.PerSecond(200)) }()

	_ = port.SetReadDeadline(begin.Add(30 * time.Second))
	asked := time.Now()
	if _, err := port.WriteString("??"); err != nil {
		t.Fatal(err)
	}
	seen := map[string]int{}
	lines := bufio.NewScanner(port)
	for seen["status"] == 0 || seen["reply"] < 2 || seen["frame"] < 50 {
		if !lines.Scan() {
			t.Fatalf("after %v: %v", seen, lines.Err())
		}
		kind, value, _ := strings.Cut(lines.Text(), " ")
		due := time.Duration(seen["frame"]) * 5 * time.Millisecond
		if kind == "frame" && (value != fmt.Sprint(seen[kind]) || time.Since(begin) < due) {
			t.Fatalf("frame %d is %q, and came after %v", seen[kind], value, time.Since(begin))
		}
		if kind == "reply" && time.Since(asked) < replyDelay {
			t.Error("a reply came early")
		}
		seen[kind]++
	}
	cancel()
	if !errors.Is(<-done, context.Canceled) {
		t.Error("the loop had failed")
	}
}

func TestRepliesOnASteppedClock(t *testing.T) {
	clock := ticker.NewSteppedClock(0)
	checkReplies(t, &ticker.Loop{Clock: clock}, clock.Step)
}

func TestRepliesInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkReplies(t, new(ticker.Loop), func(d time.Duration) {
			time.Sleep(d)
			synctest.Wait() // for the calls that are due at this very instant
		})
	})
}

// checkReplies checks to the nanosecond when each reply comes. Virtual time moves only in pass.
func checkReplies(t *testing.T, loop *ticker.Loop, pass func(time.Duration)) {
	device, port, err := openPTY()
	if err != nil {
		t.Skipf("needs a pseudo-terminal: %v", err)
	}
	defer device.Close()
	defer port.Close()
	// A stepped clock waits for a loop that has a task. So add one before the first step can be taken.
	if _, err := loop.At(loop.Now(), func(ticker.Tick) error { return nil }); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- simulate(ctx, loop, new(jitter.Recorder), device, ticker.PerSecond(200)) }()

	for n := 1; n <= 20; n++ {
		if _, err := port.WriteString("?"); err != nil {
			t.Fatal(err)
		}
		pass(replyDelay - time.Nanosecond)
		early := received(t, port)
		pass(time.Nanosecond)
		onTime := received(t, port)
		if strings.Contains(early, "reply") || onTime != fmt.Sprintf("reply %d\n", n) {
			t.Errorf("request %d: %q came early, and %q on time", n, early, onTime)
		}
		pass(time.Millisecond - replyDelay)
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("the loop had failed: %v", err)
	}
}

// received returns what the port holds. It does not wait, since virtual time would stand still meanwhile.
func received(t *testing.T, port *os.File) string {
	conn, err := port.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	buffer := make([]byte, 4096)
	total := 0
	err = conn.Control(func(fd uintptr) {
		for {
			n, _ := syscall.Read(int(fd), buffer[total:])
			if n <= 0 {
				return
			}
			total += n
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(buffer[:total])
}

func TestTheSensorGoesOnWithoutAReader(t *testing.T) {
	device, port, err := openPTY()
	if err != nil {
		t.Skipf("needs a pseudo-terminal: %v", err)
	}
	defer device.Close()
	defer port.Close()
	loop := &ticker.Loop{Clock: ticker.NewSimClock(0)}
	if _, err := loop.At(5e9, func(ticker.Tick) error { return ticker.Stop }); err != nil {
		t.Fatal(err)
	}
	var recorder jitter.Recorder
	err = simulate(t.Context(), loop, &recorder, device, ticker.PerSecond(10_000))
	frames := recorder.Result().Threads[0].Cycles
	lines := strings.Count(received(t, port), "\n")
	if err != nil || frames != 50_000 || lines == 0 {
		t.Errorf("%d frames, %d lines, and the error %v", frames, lines, err)
	}
}
