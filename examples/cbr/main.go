//go:build linux

// Cbr sends UDP at a constant bit rate, or receives such a stream and reports how evenly it was spaced.
//
//	go run ./examples/cbr -rate 10Mbit/s receive 127.0.0.1:5004 &
//	go run ./examples/cbr -rate 10Mbit/s send 127.0.0.1:5004
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	rateText := flag.String("rate", "10Mbit/s", "the bit rate of the UDP payload")
	size := flag.Int("size", 1316, "bytes in each packet sent")
	length := flag.Duration("for", 5*time.Second, "how long to send")
	priority := flag.Int("priority", 0, "the sender's real-time priority, from 1 to 99; needs privilege")
	flag.Parse()
	rate, errRate := pace.ParseRate(*rateText)
	address, err := net.ResolveUDPAddr("udp", flag.Arg(1))
	if err := errors.Join(errRate, err); err != nil {
		return err
	}
	switch {
	case flag.NArg() == 2 && flag.Arg(0) == "send" && *size > 0:
		conn, err := net.DialUDP("udp", nil, address)
		if err != nil {
			return err
		}
		s, err := send(context.Background(), conn, rate, *size, *length, rt.Config{Priority: *priority})
		fmt.Printf("sent %d packets; late p50 %v, p99 %v, max %v\n", s.Sent, s.LateP50, s.LateP99, s.LateMax)
		return err
	case flag.NArg() == 2 && flag.Arg(0) == "receive":
		conn, err := listen(address)
		if err != nil {
			return err
		}
		r, err := receive(conn, rate, time.Second)
		fmt.Printf("received %d packets at %.0f bit/s; gap error p50 %v, p99 %v\n", r.packets, r.bitsPerSecond, r.p50, r.p99)
		return err
	}
	return errors.New("usage: cbr [flags] send|receive HOST:PORT, with a size above zero; see -help")
}

// send sends packets of size bytes to conn at rate, for the duration length, and returns the queue's statistics. thread configures
// the queue's sending thread.
func send(ctx context.Context, conn *net.UDPConn, rate ticker.Rate, size int, length time.Duration, thread rt.Config) (pace.Stats, error) {
	// A queue refuses a send time over an hour ahead. To stay well below that at low rates, size it for at most about a minute of packets.
	gap := max(rate.Offset(int64(size)), time.Millisecond)
	messages := min(4096, 2+int(time.Minute/gap))
	queue, err := pace.NewQueue(conn, pace.QueueConfig{Spin: ticker.SpinAuto, Thread: thread, Messages: messages})
	if err != nil {
		return pace.Stats{}, err
	}
	// The queue fills during the 100 ms before the first packet. After that, SendAt blocks until there is room.
	start := rt.Now().Add(100 * time.Millisecond)
	packet := make([]byte, size)
	for sent := int64(0); rate.Offset(sent) < length && err == nil; sent += int64(size) {
		err = queue.SendAt(ctx, start.Add(rate.Offset(sent)), packet)
	}
	err = errors.Join(err, queue.Close(ctx))
	return queue.Stats(), err
}
