package main

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/ticker"
)

func listen(t *testing.T) (*net.UDPConn, *net.UDPAddr) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	return conn, net.UDPAddrFromAddrPort(conn.LocalAddr().(*net.UDPAddr).AddrPort())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, conn *net.UDPConn) string {
	t.Helper()
	buffer := make([]byte, 100)
	n, err := conn.Read(buffer)
	check(t, err)
	return string(buffer[:n])
}

func TestMetersSendAndAnswerOnVirtualTime(t *testing.T) {
	const meters = 20
	conn, address := listen(t)
	collector, collectorAddress := listen(t)
	client, _ := listen(t)
	clock := ticker.NewSteppedClock(1)
	loop := &ticker.Loop{Clock: clock}
	f, err := newFleet(loop, conn, collectorAddress, meters, ticker.PerSecond(1))
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- loop.Run(ctx) }()

	clock.Step(3 * time.Second)
	lines := map[string]bool{}
	for range 3 * meters {
		lines[read(t, collector)] = true
	}
	for _, request := range []string{"nonsense", "20", "17\n"} {
		_, err := client.WriteToUDP([]byte(request), address)
		check(t, err)
	}
	clock.Step(replyDelay)
	reply := read(t, client)
	stop()
	<-ended

	var text strings.Builder
	check(t, report(&text, f.recorder.Result()))
	want := "readings: 60 calls, 0 missed; late by 0s at the median, 0s at p99 and 0s at most\nreplies: 1 calls"
	if len(lines) != 3*meters || reply != "meter 17 reading 3\n" || !strings.HasPrefix(text.String(), want) {
		t.Errorf("%d readings, the reply %q, and the report:\n%s", len(lines), reply, &text)
	}
}

func TestTimesThatAreNotAboveZeroAreRefused(t *testing.T) {
	_, collector := listen(t)
	for _, times := range [][2]time.Duration{{0, time.Second}, {time.Second, 0}, {time.Second, -time.Second}} {
		err := run("127.0.0.1:0", collector.String(), 1, times[0], times[1])
		if err == nil || !strings.Contains(err.Error(), "-every and -for") {
			t.Errorf("-every %v -for %v: %v", times[0], times[1], err)
		}
	}
}

func TestARateBeyondOneThreadIsRefused(t *testing.T) {
	_, collector := listen(t)
	err := run("127.0.0.1:0", collector.String(), 10_000, time.Nanosecond, time.Second)
	if err == nil || !strings.Contains(err.Error(), "at least 10ms") {
		t.Error(err)
	}
}
