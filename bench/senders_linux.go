package main

import (
	"context"
	"errors"
	"net"
	"time"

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
