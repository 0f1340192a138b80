package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

const (
	pacedConns   = "pace.Conn"
	limitedConns = "x/time/rate, 32 kB writes"
	peerChunk    = 32 << 10              // bytes, as io.Copy writes
	oneBurst     = 15 * time.Millisecond // writes this close count as one; no connection here is due twice in that time
	connsWarmUp  = 2 * time.Second       // two of the longest rounds
)

var _ = register(suite{
	name:     "conns",
	about:    "many TCP connections, each capped, under a common cap",
	rounds:   3,
	duration: 10 * time.Second,
	tables: []table{
		crowd{conns: 500, each: 200e3}.table(),
		crowd{conns: 1000, each: 50e3, all: 100e6}.table(),
		crowd{conns: 1000, each: 200e3, all: 100e6}.table(),
		crowd{conns: 10_000, each: 50e3, all: 100e6}.table(),
	},
})

var _ = register(suite{
	name:     "downloads",
	about:    "a few TCP connections, each capped",
	rounds:   3,
	duration: 3 * time.Second,
	tables: []table{
		crowd{conns: 4, each: 1e6, coarse: true}.table(),
		crowd{conns: 1, each: 300e6, coarse: true}.table(),
		crowd{conns: 1, each: 300e6}.table(),
	},
})

var _ = register(suite{
	name:     "loaded",
	about:    "the rate of one capped TCP connection, and of 1,000, in a busy program",
	rounds:   1,
	duration: 10 * time.Second,
	tables:   loadedTables(),
})

func loadedTables() (tables []table) {
	for _, n := range loads {
		for _, c := range []crowd{{conns: 1, each: 10e6}, {conns: 1000, each: 50e3, all: 100e6}} {
			t := c.rateTable(n, 0.97)
			t.title += ", " + n.name
			tables = append(tables, t)
		}
	}
	return tables
}

var _ = registerRole("drain", drainConns)

// A crowd is connections on loopback, with their caps in bytes a second.
type crowd struct {
	conns, each int
	all         int // 0 is no common cap
	coarse      bool
}

// A capper returns a function that puts a connection under the crowd's caps.
type capper func(crowd) (func(net.Conn) (io.Writer, error), error)

// rateTable measures the crowd beside n. Its target is minRate, a share of what the caps allow.
func (c crowd) rateTable(n neighbour, minRate float64) table {
	row := func(name string, caps capper) contender {
		return contender{name: name, inChild: func(d time.Duration) (figures, error) { return c.measure(caps, n, d) }}
	}
	return table{
		title:      fmt.Sprintf("%d at %d kB/s", c.conns, c.each/1e3),
		note:       "Rate is a share of what the caps allow. CPU is the sender's.",
		columns:    []column{{"rate", percent}, {"CPU", percent}},
		contenders: []contender{row(pacedConns, capWithPace), row(limitedConns, capWithLimiters)},
		targets:    []target{atLeast("rate", figure(pacedConns, "rate"), minRate, percent)},
	}
}

func (c crowd) table() table {
	t := c.rateTable(idle, 0.99)
	cpu := ratio("CPU", pacedConns, limitedConns)
	switch {
	case c.coarse:
		t.title += ", Coarse"
		t.targets = append(t.targets, atMost("CPU, against x/time/rate's", cpu, 1, times))
	case c.all > 0:
		t.title += fmt.Sprintf(", under %d MB/s", c.all/1e6)
		t.note += " A connection's own rate is taken from its first burst after the warm-up to its last."
		t.columns = append(t.columns, column{"worst share error", percent})
		t.targets = append(t.targets, atMost("worst share error", figure(pacedConns, "worst share error"), 0.05, percent))
	case c.conns > 1:
		t.targets = append(t.targets, atMost("CPU, against x/time/rate's", cpu, 1.1, times))
	}
	return t
}

func capWithPace(c crowd) (func(net.Conn) (io.Writer, error), error) {
	var common []*pace.Pacer
	if c.all > 0 {
		all, err := pace.New(pace.Config{Rate: ticker.PerSecond(int64(c.all))})
		if err != nil {
			return nil, err
		}
		common = append(common, all)
	}
	return func(conn net.Conn) (io.Writer, error) {
		own, err := pace.New(pace.Config{Rate: ticker.PerSecond(int64(c.each)), Coarse: c.coarse})
		if err != nil {
			return nil, err
		}
		return pace.NewConn(conn, pace.Limits{Write: append([]*pace.Pacer{own}, common...)})
	}, nil
}

// peerForBytes returns x/time/rate's limiter, with a burst of one write and 10 ms more, to make up for late timers.
func peerForBytes(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), peerChunk+perSecond/100)
}

func capWithLimiters(c crowd) (func(net.Conn) (io.Writer, error), error) {
	var common []*rate.Limiter
	if c.all > 0 {
		common = append(common, peerForBytes(c.all))
	}
	return func(conn net.Conn) (io.Writer, error) {
		return limitedWriter{conn, append([]*rate.Limiter{peerForBytes(c.each)}, common...)}, nil
	}, nil
}

type limitedWriter struct {
	w        io.Writer
	limiters []*rate.Limiter
}

func (l limitedWriter) Write(b []byte) (done int, err error) {
	for done < len(b) && err == nil {
		n := min(peerChunk, len(b)-done)
		for _, limiter := range l.limiters {
			if err := limiter.WaitN(context.Background(), n); err != nil {
				return done, err
			}
		}
		n, err = l.w.Write(b[done:][:n])
		done += n
	}
	return done, err
}

// A meteredConn notes what is written to it.
type meteredConn struct {
	net.Conn
	mu    sync.Mutex
	tally writeTally
}

// A writeTally has the times of the first and the last burst, and the size of the last.
type writeTally struct {
	first, last     time.Time
	bytes, lastSize int
}

func (m *meteredConn) Write(b []byte) (int, error) {
	n, err := m.Conn.Write(b)
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if now.Sub(m.tally.last) > oneBurst {
		m.tally.last = now
		m.tally.lastSize = 0
	}
	if m.tally.bytes == 0 {
		m.tally.first = m.tally.last
	}
	m.tally.bytes += n
	m.tally.lastSize += n
	return n, err
}

// take returns the tally, and starts a new one.
func (m *meteredConn) take() writeTally {
	m.mu.Lock()
	defer m.mu.Unlock()
	tally := m.tally
	m.tally = writeTally{}
	return tally
}

// perSecond is 0 for fewer than two bursts.
func (t writeTally) perSecond() float64 {
	return float64(t.bytes-t.lastSize) / max(t.last.Sub(t.first), 1).Seconds()
}

func (c crowd) dial(address string) ([]*meteredConn, error) {
	var conns []*meteredConn
	for range c.conns {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return nil, err
		}
		conns = append(conns, &meteredConn{Conn: conn})
	}
	return conns, nil
}

func (c crowd) measure(caps capper, n neighbour, d time.Duration) (figures, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	file, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if _, err := otherEnd("drain", file, d).start(ctx); err != nil {
		return nil, err
	}
	conns, err := c.dial(listener.Addr().String())
	if err != nil {
		return nil, err
	}
	limit, err := caps(c)
	if err != nil {
		return nil, err
	}
	if err := n.start(); err != nil {
		return nil, err
	}
	data := make([]byte, peerChunk)
	for _, conn := range conns {
		w, err := limit(conn)
		if err != nil {
			return nil, err
		}
		go writeForever(w, data)
	}
	time.Sleep(connsWarmUp)
	begin := time.Now()
	from := cpuTime()
	for _, conn := range conns {
		conn.take()
	}
	time.Sleep(d)

	elapsed := time.Since(begin).Seconds()
	f := figures{"CPU": (cpuTime() - from).Seconds() / elapsed}
	share := float64(c.each)
	if c.all > 0 {
		share = min(share, float64(c.all/c.conns))
	}
	for _, conn := range conns {
		tally := conn.take()
		f["rate"] += float64(tally.bytes) / elapsed / share / float64(c.conns)
		f["worst share error"] = max(f["worst share error"], math.Abs(tally.perSecond()/share-1))
	}
	return f, serviceFailure()
}

// writeForever writes data again and again, until an error or the end of the process.
func writeForever(w io.Writer, data []byte) {
	for err := error(nil); err == nil; {
		_, err = w.Write(data)
	}
}

// drainConns reads and drops all that comes to the inherited listener, until it is killed.
func drainConns(time.Duration) (figures, error) {
	listener, err := net.FileListener(os.NewFile(inheritedFD, "listener"))
	if err != nil {
		return nil, err
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		go func() { _, _ = io.Copy(io.Discard, conn) }()
	}
}
