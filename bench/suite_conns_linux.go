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
	pacedConnName   = "pace.Conn"
	limitedConnName = "x/time/rate, 32 kB writes"
	// peerChunk is the size in bytes of each write, the same as io.Copy's.
	peerChunk = 32 << 10
	// burstGap is how long after the start of a burst of writes a write still belongs to that burst. In the tables that show each
	// connection's own rate, no connection is due twice in that time.
	burstGap = 15 * time.Millisecond
	// connsWarmUp is how long the connections send before the measurement begins. It is twice the longest interval at which a
	// pace.Conn writes its pieces when many streams are active.
	connsWarmUp = 2 * time.Second
)

var _ = register(suite{
	name:     "conns",
	about:    "many TCP connections, each capped, under a common cap",
	rounds:   3,
	duration: 10 * time.Second,
	tables: []table{
		connSet{conns: 500, connRate: 200e3}.table(),
		connSet{conns: 1000, connRate: 50e3, totalRate: 100e6}.table(),
		connSet{conns: 1000, connRate: 200e3, totalRate: 100e6}.table(),
		connSet{conns: 10_000, connRate: 50e3, totalRate: 100e6}.table(),
	},
})

var _ = register(suite{
	name:     "downloads",
	about:    "a few TCP connections, each capped",
	rounds:   3,
	duration: 3 * time.Second,
	tables: []table{
		connSet{conns: 4, connRate: 1e6, coarse: true}.table(),
		connSet{conns: 1, connRate: 300e6, coarse: true}.table(),
		connSet{conns: 1, connRate: 300e6}.table(),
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
	for _, load := range senderLoads {
		for _, c := range []connSet{{conns: 1, connRate: 10e6}, {conns: 1000, connRate: 50e3, totalRate: 100e6}} {
			t := c.rateTable(load, 0.97)
			t.title += ", " + load.name
			tables = append(tables, t)
		}
	}
	return tables
}

var _ = registerRole("drain", drainConns)

// A connSet describes TCP connections on loopback, with their caps in bytes a second.
type connSet struct {
	conns, connRate int  // the number of connections, and the cap on each
	totalRate       int  // the cap on all connections together; 0 means none
	coarse          bool // whether each connection's Pacer is Coarse
}

// A connLimiterMaker returns a function that puts a connection under the caps of a connSet.
type connLimiterMaker func(connSet) (func(net.Conn) (io.Writer, error), error)

// rateTable returns a table that measures the connections while load runs in the same process. Its target is a rate of at least
// minRate, as a fraction of what the caps allow.
func (c connSet) rateTable(load programLoad, minRate float64) table {
	row := func(name string, caps connLimiterMaker) contender {
		return contender{name: name, inChild: func(d time.Duration) (figures, error) { return c.measure(caps, load, d) }}
	}
	return table{
		title:      fmt.Sprintf("%d at %d kB/s", c.conns, c.connRate/1e3),
		note:       "Rate is a share of what the caps allow. CPU is the sender's.",
		columns:    []column{{"rate", percent}, {"CPU", percent}},
		contenders: []contender{row(pacedConnName, capWithPace), row(limitedConnName, capWithLimiters)},
		targets:    []target{atLeast("rate", figure(pacedConnName, "rate"), minRate, percent)},
	}
}

func (c connSet) table() table {
	t := c.rateTable(idle, 0.99)
	cpu := ratio("CPU", pacedConnName, limitedConnName)
	switch {
	case c.coarse:
		t.title += ", Coarse"
		t.targets = append(t.targets, atMost("CPU, against x/time/rate's", cpu, 1, times))
	case c.totalRate > 0:
		t.title += fmt.Sprintf(", under %d MB/s", c.totalRate/1e6)
		t.note += " A connection's own rate is taken from its first burst after the warm-up to its last."
		t.columns = append(t.columns, column{"worst share error", percent})
		t.targets = append(t.targets, atMost("worst share error", figure(pacedConnName, "worst share error"), 0.05, percent))
	case c.conns > 1:
		t.targets = append(t.targets, atMost("CPU, against x/time/rate's", cpu, 1.1, times))
	}
	return t
}

func capWithPace(c connSet) (func(net.Conn) (io.Writer, error), error) {
	var common []*pace.Pacer
	if c.totalRate > 0 {
		total, err := pace.New(pace.Config{Rate: ticker.PerSecond(int64(c.totalRate))})
		if err != nil {
			return nil, err
		}
		common = append(common, total)
	}
	return func(conn net.Conn) (io.Writer, error) {
		own, err := pace.New(pace.Config{Rate: ticker.PerSecond(int64(c.connRate)), Coarse: c.coarse})
		if err != nil {
			return nil, err
		}
		return pace.NewConn(conn, pace.Limits{Write: append([]*pace.Pacer{own}, common...)})
	}, nil
}

// peerForBytes returns an x/time/rate limiter for perSecond bytes a second. Its burst is one write plus 10 ms of data, so that it can
// make up for late timers.
func peerForBytes(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), peerChunk+perSecond/100)
}

func capWithLimiters(c connSet) (func(net.Conn) (io.Writer, error), error) {
	var common []*rate.Limiter
	if c.totalRate > 0 {
		common = append(common, peerForBytes(c.totalRate))
	}
	return func(conn net.Conn) (io.Writer, error) {
		return limitedWriter{conn, append([]*rate.Limiter{peerForBytes(c.connRate)}, common...)}, nil
	}, nil
}

// A limitedWriter writes to w in chunks of at most peerChunk bytes, and waits for all its limiters before each chunk.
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

// A meteredConn keeps statistics of the writes to it.
type meteredConn struct {
	net.Conn
	mu    sync.Mutex
	stats writeStats
}

// A writeStats has the start times of the first and the last burst of writes, the total bytes written, and the bytes in the last burst.
type writeStats struct {
	first, last     time.Time
	bytes, lastSize int
}

func (m *meteredConn) Write(b []byte) (int, error) {
	n, err := m.Conn.Write(b)
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if now.Sub(m.stats.last) > burstGap {
		m.stats.last = now
		m.stats.lastSize = 0
	}
	if m.stats.bytes == 0 {
		m.stats.first = m.stats.last
	}
	m.stats.bytes += n
	m.stats.lastSize += n
	return n, err
}

// takeStats returns the statistics, and resets them.
func (m *meteredConn) takeStats() writeStats {
	m.mu.Lock()
	defer m.mu.Unlock()
	stats := m.stats
	m.stats = writeStats{}
	return stats
}

// perSecond returns the rate in bytes a second, or 0 for fewer than two bursts.
func (t writeStats) perSecond() float64 {
	return float64(t.bytes-t.lastSize) / max(t.last.Sub(t.first), 1).Seconds()
}

func (c connSet) dial(address string) ([]*meteredConn, error) {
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

// measure writes to all the connections, under the limiters that caps makes and beside load, and returns the figures for d. "worst
// share error" is the largest relative difference between a connection's rate and the rate that the caps allow it.
func (c connSet) measure(caps connLimiterMaker, load programLoad, d time.Duration) (figures, error) {
	listener, err := listenOnLoopback()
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
	applyCaps, err := caps(c)
	if err != nil {
		return nil, err
	}
	if err := load.start(); err != nil {
		return nil, err
	}
	data := make([]byte, peerChunk)
	for _, conn := range conns {
		w, err := applyCaps(conn)
		if err != nil {
			return nil, err
		}
		go writeForever(w, data)
	}
	time.Sleep(connsWarmUp)
	begin := time.Now()
	from := cpuTime()
	for _, conn := range conns {
		conn.takeStats()
	}
	time.Sleep(d)

	elapsed := time.Since(begin).Seconds()
	f := figures{"CPU": (cpuTime() - from).Seconds() / elapsed}
	allowedRate := float64(c.connRate)
	if c.totalRate > 0 {
		allowedRate = min(allowedRate, float64(c.totalRate/c.conns))
	}
	for _, conn := range conns {
		stats := conn.takeStats()
		f["rate"] += float64(stats.bytes) / elapsed / allowedRate / float64(c.conns)
		f["worst share error"] = max(f["worst share error"], math.Abs(stats.perSecond()/allowedRate-1))
	}
	return f, serviceFailure()
}

// writeForever writes data again and again, until an error or the end of the process.
func writeForever(w io.Writer, data []byte) {
	for err := error(nil); err == nil; {
		_, err = w.Write(data)
	}
}

// drainConns accepts connections on the inherited listener and discards their data, until the process is killed.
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
