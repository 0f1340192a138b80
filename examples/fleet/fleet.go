package main

import (
	"bytes"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

const (
	maxMeters = 1_000_000
	// minGap is the shortest allowed time between two readings of the whole fleet. Sending a reading already takes longer. With a
	// much shorter gap, recording the missed deadlines would take longer than the run itself.
	minGap = time.Microsecond
	// replyDelay is how long a meter takes to answer.
	replyDelay = 2 * time.Millisecond
)

// A fleet is a set of meters that share a loop and a socket. Only the loop's callbacks use it, so it needs no lock.
type fleet struct {
	loop     *ticker.Loop
	conn     *net.UDPConn
	readings []int64 // the current reading of each meter
	buffer   [64]byte

	recorder jitter.Recorder
	replies  *jitter.Group // records the timing of all replies together
}

// newFleet adds the given number of meters to loop. Each sends its reading from conn to collector at rate, and answers requests on
// conn.
func newFleet(loop *ticker.Loop, conn *net.UDPConn, collector *net.UDPAddr, meters int, rate ticker.Rate) (*fleet, error) {
	f := &fleet{loop: loop, conn: conn, readings: make([]int64, meters)}
	readings := f.recorder.Group("readings")
	f.replies = f.recorder.Group("replies")
	to := netip.AddrPortFrom(collector.AddrPort().Addr().Unmap(), collector.AddrPort().Port())
	for meter := range meters {
		sendReading := readings.Wrap(func(t ticker.Tick) error {
			f.readings[meter] += 1 + t.Missed // a real meter keeps counting, even if it could not send
			return f.send(meter, to)
		})
		if _, err := loop.Add(ticker.Task{Rate: rate, Spread: true, Do: sendReading}); err != nil {
			return nil, err
		}
	}
	_, err := loop.Watch(conn, f.handleRequest)
	return f, err
}

// handleRequest reads one request, and schedules its reply. Like a real bus, it ignores a request that no meter understands.
func (f *fleet) handleRequest(t ticker.Tick) error {
	n, from, err := f.conn.ReadFromUDPAddrPort(f.buffer[:])
	if err != nil {
		return err
	}
	meter, ok := f.parseRequest(f.buffer[:n])
	if ok {
		_, err = f.loop.At(t.Due.Add(replyDelay), f.replies.Wrap(func(ticker.Tick) error { return f.send(meter, from) }))
	}
	return err
}

func (f *fleet) parseRequest(request []byte) (meter int, ok bool) {
	meter, err := strconv.Atoi(string(bytes.TrimSpace(request)))
	return meter, err == nil && meter >= 0 && meter < len(f.readings)
}

// send sends meter's reading to the address to. It allocates nothing, so a large fleet causes no garbage collections.
func (f *fleet) send(meter int, to netip.AddrPort) error {
	line := append(f.buffer[:0], "meter "...)
	line = strconv.AppendInt(line, int64(meter), 10)
	line = append(line, " reading "...)
	line = strconv.AppendInt(line, f.readings[meter], 10)
	_, err := f.conn.WriteToUDPAddrPort(append(line, '\n'), to)
	return err
}
