package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/pty"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

func TestSensor(t *testing.T) {
	device, port, err := pty.Open()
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

func TestUARTDoesNotBlockWithoutAReader(t *testing.T) {
	device, port, err := pty.Open()
	if err != nil {
		t.Skipf("needs a pseudo-terminal: %v", err)
	}
	defer device.Close()
	defer port.Close()
	u, err := newUART(device)
	for i := 0; i < 50_000 && err == nil; i++ {
		err = u.send([]byte("frame 123456\n"))
	}
	if err != nil || u.lost == 0 {
		t.Errorf("lost %d, error %v", u.lost, err)
	}
}
