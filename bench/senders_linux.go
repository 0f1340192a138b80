package main

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"net"
	"time"
	"unsafe"

	"go.uber.org/ratelimit"
	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

var packet = make([]byte, packetBytes)

// A sender writes a packet every gap, for d.
type sender func(conn *net.UDPConn, gap, d time.Duration) error

// waitThenWrite returns a sender that waits at a limiter before each packet.
func waitThenWrite(limiter func(gap time.Duration) (wait func() error)) sender {
	return func(conn *net.UDPConn, gap, d time.Duration) (err error) {
		wait := limiter(gap)
		end := time.Now().Add(d)
		for err == nil && time.Now().Before(end) {
			if err = wait(); err == nil {
				_, err = conn.Write(packet)
			}
		}
		return err
	}
}

// pacerSender returns a sender that uses a Pacer. It never pauses, so it sets MakeUp as the manual says.
func pacerSender(spin time.Duration) sender {
	return waitThenWrite(func(gap time.Duration) func() error {
		p, err := pace.New(pace.Config{Rate: ticker.Every(gap), MakeUp: manualMakeUp, Spin: spin})
		if err != nil {
			return func() error { return err }
		}
		return func() error { return p.Wait(context.Background(), 1) }
	})
}

// rateSender returns a sender that uses x/time/rate. The limiter's burst is the packets that are due in the time burst, and is used up
// before the first is sent.
func rateSender(burst time.Duration) sender {
	return waitThenWrite(func(gap time.Duration) func() error {
		l := rate.NewLimiter(rate.Every(gap), max(int(burst/gap), 1))
		l.AllowN(time.Now(), l.Burst()-1)
		return func() error { return l.Wait(context.Background()) }
	})
}

var uberSender = waitThenWrite(func(gap time.Duration) func() error {
	l := ratelimit.New(1, ratelimit.Per(gap))
	return func() error {
		l.Take()
		return nil
	}
})

func queueSender(spin time.Duration, thread rt.Config) sender {
	return func(conn *net.UDPConn, gap, d time.Duration) error {
		q, err := pace.NewQueue(conn, pace.QueueConfig{Spin: spin, Thread: thread})
		if err != nil {
			return err
		}
		start := rt.Now().Add(100 * time.Millisecond)
		for at := time.Duration(0); at <= d && err == nil; at += gap {
			err = q.SendAt(context.Background(), start.Add(at), packet)
		}
		return errors.Join(err, q.Close(context.Background()))
	}
}

// measureAt returns a function that measures s on loopback with a packet every gap, by the receiving kernel's timestamps.
func (s sender) measureAt(gap time.Duration) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		in, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		out, errDial := net.DialUDP("udp4", nil, in.LocalAddr().(*net.UDPAddr))
		file, errFile := in.File()
		if err := errors.Join(errDial, errFile, in.Close()); err != nil {
			return nil, err
		}
		defer out.Close()
		receive := otherEnd("receiver", file, gap)
		receive.timeout += d // its duration is the gap that it expects
		receiver, err := receive.start(context.Background())
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		if _, err := out.Write(nil); err != nil {
			return nil, err
		}
		_ = out.SetReadDeadline(time.Now().Add(grace))
		if _, err := out.Read(make([]byte, 1)); err != nil { // the receiver is ready
			return nil, errors.Join(err, receiver.result(nil))
		}
		from := cpuTime()
		begin := time.Now()
		err = s(out, gap, d)
		cpu := (cpuTime() - from).Seconds() / time.Since(begin).Seconds()
		time.Sleep(20 * time.Millisecond) // for room in the receiver's buffer
		_, errEnd := out.Write(nil)
		var f figures
		if err := errors.Join(err, errEnd, receiver.result(&f)); err != nil {
			return nil, err
		}
		f["CPU"] = cpu
		return f, nil
	}
}

func cpuTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t)
	return time.Duration(t.Nano())
}

// The receiver collects the kernel's timestamp of each packet. An empty datagram marks the start, and another the end. It runs on the first
// CPU, and reads without blocking, so that no sender pays for waking it.
var _ = registerRole("receiver", func(gap time.Duration) (figures, error) {
	cpus, err := rt.AllowedCPUs()
	if err == nil {
		_, err = rt.Confine(cpus[:1])
	}
	if err != nil {
		return nil, err
	}
	const bufferSize = 32 << 20 // bytes; enough for the packets that arrive during one sleep
	if unix.SetsockoptInt(inheritedFD, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, bufferSize) != nil {
		_ = unix.SetsockoptInt(inheritedFD, unix.SOL_SOCKET, unix.SO_RCVBUF, bufferSize)
	}
	errStamps := unix.SetsockoptInt(inheritedFD, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	errNonblock := unix.SetNonblock(inheritedFD, true)
	if err := errors.Join(errStamps, errNonblock); err != nil {
		return nil, err
	}
	stamps := make([]int64, 0, 1<<20)
	slow := map[uint16][]int64{} // by the number of the stream, with which a packet begins
	b := make([]byte, 2)
	control := make([]byte, 64)
	begun := false
	for {
		n, _, _, peer, err := unix.Recvmsg(inheritedFD, b, control, 0)
		switch {
		case errors.Is(err, unix.EAGAIN):
			time.Sleep(5 * time.Millisecond)
		case err != nil:
			return nil, err
		case n > 0:
			stamp := (*unix.Timespec)(unsafe.Pointer(&control[unix.CmsgLen(0)]))
			stream := binary.BigEndian.Uint16(b)
			if stream == 0 {
				stamps = append(stamps, stamp.Nano())
			} else {
				slow[stream] = append(slow[stream], stamp.Nano())
			}
		case begun && len(slow) > 0:
			return streamFigures(stamps, gap, slow)
		case begun:
			return gapFigures(stamps, gap)
		default:
			time.Sleep(20 * time.Millisecond) // the kernel turns stamping on in the background
			begun = true
			if unix.Sendto(inheritedFD, b, 0, peer) != nil {
				return nil, errors.New("cannot answer the sender")
			}
		}
	}
})

func gapFigures(stamps []int64, gap time.Duration) (figures, error) {
	if len(stamps) < 2 {
		return nil, errors.New("fewer than two packets arrived")
	}
	var gapErrors []float64
	for i, at := range stamps[1:] {
		gapErrors = append(gapErrors, math.Abs(float64(at-stamps[i]-int64(gap))))
	}
	f := percentiles(gapErrors)
	f["rate"] = float64(len(gapErrors)) * float64(gap) / float64(stamps[len(gapErrors)]-stamps[0])
	f["rate error"] = math.Abs(f["rate"] - 1)
	return f, nil
}
