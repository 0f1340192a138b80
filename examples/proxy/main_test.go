package main

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/takt/takt/ticker"
)

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// echoAtEnd answers only when the request has ended, so it needs the half close to get through.
func echoAtEnd(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			request, _ := io.ReadAll(conn)
			_, _ = conn.Write(request)
		}()
	}
}

// ask sends a request, ends it with a half close, and returns the answer.
func ask(address net.Addr, request string) ([]byte, error) {
	conn, err := net.DialTCP("tcp", nil, address.(*net.TCPAddr))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, request); err != nil {
		return nil, err
	}
	if err := conn.CloseWrite(); err != nil {
		return nil, err
	}
	return io.ReadAll(conn)
}

func TestProxyKeepsBothCaps(t *testing.T) {
	request := strings.Repeat("0123456789", 1000)
	for clients, minTime := range map[int]time.Duration{1: 90 * time.Millisecond, 4: 180 * time.Millisecond} {
		server := listen(t)
		proxy := listen(t)
		go echoAtEnd(server)
		go func() { _ = serve(proxy, server.Addr().String(), ticker.PerSecond(100e3), ticker.PerSecond(200e3)) }()
		begin := time.Now()
		var group sync.WaitGroup
		for range clients {
			group.Go(func() {
				if answer, err := ask(proxy.Addr(), request); err != nil || string(answer) != request {
					t.Errorf("%d bytes, %v", len(answer), err)
				}
			})
		}
		group.Wait()
		if time.Since(begin) < minTime {
			t.Errorf("%d clients took only %v", clients, time.Since(begin))
		}
	}
}
