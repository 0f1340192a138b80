package main

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/ticker"
)

func listen(t *testing.T) net.Listener {
	l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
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

func TestProxyKeepsBothCaps(t *testing.T) {
	request := strings.Repeat("0123456789", 1000)
	for clients, least := range map[int]time.Duration{1: 90 * time.Millisecond, 4: 180 * time.Millisecond} {
		server := listen(t)
		proxy := listen(t)
		go echoAtEnd(server)
		go func() { _ = serve(proxy, server.Addr().String(), ticker.PerSecond(100e3), ticker.PerSecond(200e3)) }()
		begin := time.Now()
		var group sync.WaitGroup
		for range clients {
			group.Go(func() {
				conn := testenv.Must(net.Dial("tcp", proxy.Addr().String())).(*net.TCPConn)
				defer conn.Close()
				testenv.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
				testenv.Must(io.WriteString(conn, request))
				testenv.Check(t, conn.CloseWrite())
				if answer, err := io.ReadAll(conn); err != nil || string(answer) != request {
					t.Errorf("%d bytes, %v", len(answer), err)
				}
			})
		}
		group.Wait()
		if time.Since(begin) < least {
			t.Errorf("%d clients took only %v", clients, time.Since(begin))
		}
	}
}
