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

// A sender writes packets to conn for the duration d. gap is the intended time between two packets.
type sender func(conn *net.UDPConn, gap, d time.Duration) error

// waitThenWrite returns a sender that waits for a rate limiter before each packet. limiter creates that limiter for the given gap,
// and returns its wait function.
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

// pacerSender returns a sender that uses a Pacer whose Spin is spin. The sender always has a packet ready, so it sets MakeUp, as the
// documentation advises, to catch up after a stall.
func pacerSender(spin time.Duration) sender {
	return waitThenWrite(func(gap time.Duration) func() error {
		p, err := pace.New(pace.Config{Rate: ticker.Every(gap), MakeUp: documentedMakeUp, Spin: spin})
		if err != nil {
			return func() error { return err }
		}
		return func() error { return p.Wait(context.Background(), 1) }
	})
}

// rateSender returns a sender that uses x/time/rate. The limiter's bucket holds burst/gap tokens, and at least one. All tokens but one
// are taken before the first packet, so that the sender does not start with a burst.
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

// queueSender returns a sender that schedules its packets on a pace.Queue with the given Spin and Thread.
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

// measureAt returns a function that runs s on loopback, with gap as the intended time between two packets. The figures come from the
// kernel's receive timestamps.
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
		// The receiver role takes the expected gap in place of a duration.
		receive := otherEnd("receiver", file, gap)
		receive.timeout += d // otherEnd based the timeout on gap, but the receiver runs for d
		receiver, err := receive.start(context.Background())
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		if _, err := out.Write(nil); err != nil {
			return nil, err
		}
		_ = out.SetReadDeadline(time.Now().Add(grace))
		if _, err := out.Read(make([]byte, 1)); err != nil { // the receiver answers when it is ready
			return nil, errors.Join(err, receiver.result(nil))
		}
		from := cpuTime()
		begin := time.Now()
		err = s(out, gap, d)
		cpu := (cpuTime() - from).Seconds() / time.Since(begin).Seconds()
		time.Sleep(20 * time.Millisecond) // let the receiver drain its socket, so that the end marker is not dropped
		_, errEnd := out.Write(nil)
		var f figures
		if err := errors.Join(err, errEnd, receiver.result(&f)); err != nil {
			return nil, err
		}
		f["CPU"] = cpu
		return f, nil
	}
}

// cpuTime returns the CPU time that this process has used.
func cpuTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t)
	return time.Duration(t.Nano())
}
