package main

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker/pace"
)

var _ = register(suite{
	name:     "throughput",
	about:    "the top rate of 1316-byte UDP packets on loopback, beside a plain loop and iperf3",
	rounds:   3,
	duration: time.Second,
	needs:    []need{twoCPUs, needProgram("iperf3", "iperf3")},
	tables: []table{
		{
			title:   "to a socket that nobody reads",
			note:    "The kernel drops what the socket has no room for, so this is the sender's cost alone.",
			columns: []column{{"Gbit/s sent", hundredths}},
			contenders: []contender{
				{name: "Queue", inChild: topRate(floodQueue, false), unprivileged: true},
				{name: "plain loop", inChild: topRate(floodPlainly, false), unprivileged: true},
			},
			targets: []target{atLeast("Queue / plain loop", ratio("Gbit/s sent", "Queue", "plain loop"), 2, times)},
		},
		{
			title:   "to a reader on the same machine",
			note:    "The reader takes one datagram a call, as iperf3's does, and shares the CPUs with the sender.",
			columns: []column{{"Gbit/s sent", hundredths}, {"Gbit/s received", hundredths}},
			contenders: []contender{
				{name: "Queue", inChild: topRate(floodQueue, true), unprivileged: true},
				{name: "plain loop", inChild: topRate(floodPlainly, true), unprivileged: true},
				{name: "iperf3 -u", run: floodWithIperf},
			},
			targets: []target{
				atLeast("Queue / plain loop", ratio("Gbit/s sent", "Queue", "plain loop"), 2, times),
				atLeast("Queue / iperf3", ratio("Gbit/s sent", "Queue", "iperf3 -u"), 2, times),
			},
		},
	},
})

// A flooder sends as fast as it can until end, and returns the number of packets sent.
type flooder func(conn *net.UDPConn, end rt.Time) (packets int64, err error)

func floodPlainly(conn *net.UDPConn, end rt.Time) (packets int64, err error) {
	for ; err == nil && rt.Now() < end; packets++ {
		_, err = conn.Write(packet)
	}
	return packets, err
}

func floodQueue(conn *net.UDPConn, end rt.Time) (packets int64, err error) {
	q, err := pace.NewQueue(conn, pace.QueueConfig{})
	if err != nil {
		return 0, err
	}
	for now := rt.Now(); err == nil && now < end; now = rt.Now() {
		err = q.SendAt(context.Background(), now, packet)
	}
	err = errors.Join(err, q.Close(context.Background()))
	return q.Stats().Sent, err
}

// topRate returns a function that runs send on loopback, and returns the rates sent and received. Unless read is set, nothing reads
// the packets.
func topRate(send flooder, read bool) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		in, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer in.Close()
		out, err := net.DialUDP("udp4", nil, in.LocalAddr().(*net.UDPAddr))
		if err != nil {
			return nil, err
		}
		defer out.Close()
		var received atomic.Int64
		if read {
			go countPackets(in, &received)
		}
		begin := rt.Now()
		sent, err := send(out, begin.Add(d))
		gbpsPerPacket := float64(8*len(packet)) / float64(rt.Now().Sub(begin))
		return figures{"Gbit/s sent": float64(sent) * gbpsPerPacket, "Gbit/s received": float64(received.Load()) * gbpsPerPacket}, err
	}
}

func countPackets(conn *net.UDPConn, count *atomic.Int64) {
	b := make([]byte, len(packet))
	for {
		if _, err := conn.Read(b); err != nil {
			return
		}
		count.Add(1)
	}
}

func floodWithIperf(ctx context.Context, _ *benchEnv, d time.Duration) (figures, error) {
	free, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	_ = free.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := command{path: "iperf3", args: []string{"-s", "-1", "-B", "127.0.0.1", "-p", port}, timeout: d + grace}
	if _, err := server.start(ctx); err != nil {
		return nil, err
	}
	time.Sleep(300 * time.Millisecond) // let the server start listening; it serves only one connection, so it cannot be probed
	client, err := command{path: "iperf3", timeout: d + grace, args: []string{
		"-c", "127.0.0.1", "-p", port, "-u", "-b", "0", "-l", strconv.Itoa(len(packet)), "-t", strconv.Itoa(int(d.Seconds())), "-J",
	}}.start(ctx)
	if err != nil {
		return nil, err
	}
	<-client.done
	var report struct {
		End struct {
			Sum struct {
				Rate float64 `json:"bits_per_second"`
				Lost float64 `json:"lost_percent"`
			}
		}
	}
	err = errors.Join(client.err, json.Unmarshal(client.stdout.Bytes(), &report))
	sent := report.End.Sum.Rate / 1e9
	return figures{"Gbit/s sent": sent, "Gbit/s received": sent * (1 - report.End.Sum.Lost/100)}, err
}
