//go:build linux

package main

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"github.com/takt/takt/ticker"
)

// listen opens a socket whose packets the kernel stamps as they arrive, so that
// this program's own delays do not count.
func listen(address *net.UDPAddr) (*net.UDPConn, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (errSet error) {
		err := raw.Control(func(fd uintptr) {
			errSet = errors.Join(
				syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_TIMESTAMPNS, 1),
				syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 8<<20))
		})
		return errors.Join(err, errSet)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp", address.String())
	if err != nil {
		return nil, err
	}
	return conn.(*net.UDPConn), nil
}

// A reception summarises a received stream.
type reception struct {
	packets       int
	bitsPerSecond float64
	p50, p99      time.Duration // percentiles of the absolute difference between each gap and the ideal gap
}

// receive waits for a stream on conn, and compares the gaps between its packets with the gaps that rate implies. It returns once no
// packet has come for the duration silence plus three gaps.
func receive(conn *net.UDPConn, rate ticker.Rate, silence time.Duration) (r reception, err error) {
	packet := make([]byte, 1<<16)
	control := make([]byte, 64)
	var first, last, bytes, lastSize int64
	var gapErrors []time.Duration
	for ; ; r.packets++ {
		n, controlSize, _, _, err := conn.ReadMsgUDPAddrPort(packet, control)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if err != nil {
			return r, err
		}
		messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
		if err != nil || len(messages) != 1 {
			return r, errors.Join(errors.New("a packet has no timestamp"), err)
		}
		at := (*syscall.Timespec)(unsafe.Pointer(&messages[0].Data[0])).Nano()
		if r.packets == 0 {
			first = at
		} else {
			gap := time.Duration(at - last)
			gapErrors = append(gapErrors, (gap - rate.Offset(lastSize)).Abs())
		}
		last = at
		bytes += lastSize // a packet counts once the gap after it has ended
		lastSize = int64(n)
		if err := conn.SetReadDeadline(time.Now().Add(silence + 3*rate.Offset(lastSize))); err != nil {
			return r, err
		}
	}
	if len(gapErrors) == 0 {
		return r, errors.New("one packet has no rate")
	}
	slices.Sort(gapErrors)
	r.bitsPerSecond = 8 * float64(time.Second) * float64(bytes) / float64(last-first)
	r.p50 = gapErrors[len(gapErrors)/2]
	r.p99 = gapErrors[len(gapErrors)*99/100]
	return r, nil
}
