package main

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

const (
	slowStreams = 1000
	slowGap     = 20 * time.Millisecond     // the time between two packets of a slow stream
	fastGap     = 105_280 * time.Nanosecond // the fast stream's gap: 100 Mbit/s in packets of 1316 bytes
	// streamsCapacity is the queue's capacity in packets. It holds at least 150 ms of packets from all streams.
	streamsCapacity = 16384
	batchName       = queueName + ", Batch 100 µs"
	tickersName     = "a time.Ticker for each stream"
)

// eachStream runs send on a goroutine for each stream, and waits for all of them. Stream 0 is the fast stream, whose gap is fast. The
// slow streams begin at phases that are spread evenly over slowGap. b is the stream's packet, which starts with the stream's number.
func eachStream(fast time.Duration, send func(b []byte, phase, gap time.Duration) error) error {
	errs := make([]error, 1+slowStreams)
	var all sync.WaitGroup
	for i := range errs {
		b := make([]byte, len(packet))
		binary.BigEndian.PutUint16(b, uint16(i))
		gap := slowGap
		if i == 0 {
			gap = fast
		}
		all.Go(func() { errs[i] = send(b, slowGap*time.Duration(i)/slowStreams, gap) })
	}
	all.Wait()
	return errors.Join(errs...)
}

// queueStreams returns a sender that sends all streams through one pace.Queue with the given Thread and Batch.
func queueStreams(thread rt.Config, batch time.Duration) sender {
	return func(conn *net.UDPConn, fast, d time.Duration) error {
		q, err := pace.NewQueue(conn, pace.QueueConfig{
			Spin: ticker.SpinAuto, Thread: thread, Batch: batch, Messages: streamsCapacity, Bytes: streamsCapacity * len(packet),
		})
		if err != nil {
			return err
		}
		start := rt.Now().Add(300 * time.Millisecond)
		err = eachStream(fast, func(b []byte, phase, gap time.Duration) (err error) {
			s := q.NewStream()
			for at := time.Duration(0); at < d && err == nil; at += gap {
				err = s.SendAt(context.Background(), start.Add(phase+at), b)
			}
			return errors.Join(err, s.Close())
		})
		return errors.Join(err, q.Close(context.Background()))
	}
}

// tickerStreams is a sender that paces each stream with its own time.Ticker.
func tickerStreams(conn *net.UDPConn, fast, d time.Duration) error {
	return eachStream(fast, func(b []byte, phase, gap time.Duration) (err error) {
		time.Sleep(phase)
		t := time.NewTicker(gap)
		defer t.Stop()
		for end := time.Now().Add(d); err == nil && time.Now().Before(end); {
			<-t.C
			_, err = conn.Write(b)
		}
		return err
	})
}

// withMemory returns a function that measures s and adds the figure "memory": how much the live heap and the stacks have grown, three
// quarters of the way through the run.
func withMemory(s sender) func(time.Duration) (figures, error) {
	inUse := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		total := m.HeapAlloc + m.StackInuse
		for _, class := range m.BySize {
			if class.Size == garbageSize { // garbage that the background load made while the collection ran
				total -= (class.Mallocs - class.Frees) * garbageSize
			}
		}
		return float64(total)
	}
	return func(d time.Duration) (figures, error) {
		before := inUse()
		during := make(chan float64, 1)
		time.AfterFunc(d*3/4, func() { during <- inUse() })
		f, err := s.measureAt(fastGap)(d)
		if err != nil {
			return nil, err
		}
		f["memory"] = <-during - before
		return f, nil
	}
}

// streamFigures returns the p99 gap error and the rate (see [gapFigures]) of the fast stream, and of all slow streams together. fast
// and slow hold arrival times in ns, and gap is the fast stream's intended gap.
func streamFigures(fast []int64, gap time.Duration, slow map[uint16][]int64) (figures, error) {
	f, err := gapFigures(fast, gap)
	if err != nil {
		return nil, err
	}
	var gapErrors []float64
	var elapsed int64 // the sum over the streams, in ns
	for _, stamps := range slow {
		for i, at := range stamps[1:] {
			gapErrors = append(gapErrors, math.Abs(float64(at-stamps[i]-int64(slowGap))))
		}
		elapsed += stamps[len(stamps)-1] - stamps[0]
	}
	if len(slow) < slowStreams || len(gapErrors) == 0 {
		return nil, errors.New("some of the slow streams did not arrive")
	}
	return figures{
		"fast p99":  f["p99"],
		"fast rate": f["rate"],
		"slow p99":  percentiles(gapErrors)["p99"],
		"slow rate": float64(len(gapErrors)) * float64(slowGap) / float64(elapsed),
	}, nil
}

func streamsTable(load programLoad, targets ...target) table {
	return table{
		title: load.name,
		columns: []column{
			{"slow p99", nanoseconds}, {"slow rate", percent}, {"fast p99", nanoseconds}, {"fast rate", percent},
			{"CPU", percent}, {"memory", megabytes},
		},
		contenders: []contender{
			{name: queueName, inChild: load.during(withMemory(queueStreams(rt.Config{}, 0))), unprivileged: true},
			{name: fifoQueueName, inChild: load.during(withMemory(queueStreams(rt.Config{Priority: priority}, 0)))},
			{name: batchName, inChild: load.during(withMemory(queueStreams(rt.Config{}, 100*time.Microsecond))), unprivileged: true},
			{name: tickersName, inChild: load.during(withMemory(tickerStreams)), unprivileged: true},
		},
		targets: append(targets, atMost("memory, "+fifoQueueName, figure(fifoQueueName, "memory"), 32*megabyte, megabytes)),
	}
}

// belowTickers returns a target: the figure called name must be at least 10 times lower for the contender ours than with
// time.Tickers.
func belowTickers(name, ours string) target {
	return atLeast(name+", tickers / "+ours, ratio(name, tickersName, ours), 10, times)
}

var _ = register(suite{
	name: "streams",
	about: "gap error of 1,000 slow streams of 50 packets a second and a fast one of 100 Mbit/s, on one socket; " +
		"memory is the growth of the live heap and the stacks",
	rounds: 3,
	needs:  []need{realTime, twoCPUs},
	tables: []table{
		streamsTable(idle),
		streamsTable(churn,
			belowTickers("slow p99", fifoQueueName), belowTickers("fast p99", fifoQueueName),
			belowTickers("slow p99", queueName), belowTickers("fast p99", queueName)),
	},
})
