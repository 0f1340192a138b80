package main

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

const (
	stuckRate = 10_000_000 // bytes a second
	// stuckWindow is how long bytes are counted after the receiver starts to read again.
	stuckWindow = 100 * time.Millisecond
)

var _ = register(suite{
	name:   "stuck",
	about:  "what goes at once after the receiver of a stream at 10 MB/s has been stuck for the whole run",
	rounds: 3,
	tables: []table{stuckTable("from that stream", false), stuckTable("from another on its limiter", true)},
})

// A streamMaker creates a limiter, and returns a function that wraps a writer in it. All wrapped writers share the limiter.
type streamMaker func() (func(io.Writer) io.Writer, error)

func pacedStreams() (func(io.Writer) io.Writer, error) {
	p, err := pace.New(pace.Config{Rate: ticker.PerSecond(stuckRate)})
	return func(w io.Writer) io.Writer { return pace.NewWriter(context.Background(), w, p) }, err
}

func limitedStreams() (func(io.Writer) io.Writer, error) {
	limiters := []*rate.Limiter{peerForBytes(stuckRate)}
	return func(w io.Writer) io.Writer { return limitedWriter{w, limiters} }, nil
}

func stuckTable(title string, another bool) table {
	const ours = "pace.NewWriter"
	row := func(name string, streams streamMaker) contender {
		return contender{name: name, inChild: func(d time.Duration) (figures, error) { return measureStuck(streams, another, d) }}
	}
	return table{
		title:      title,
		note:       "Ahead is what was written beyond the rate soon afterwards, as a time at that rate.",
		columns:    []column{{"ahead", nanoseconds}},
		contenders: []contender{row(ours, pacedStreams), row(limitedConnName, limitedStreams)},
		targets:    []target{atMost("ahead", figure(ours, "ahead"), float64(50*time.Millisecond), nanoseconds)},
	}
}

// A stuckReceiver blocks every Write until released is closed, and then counts the bytes.
type stuckReceiver struct {
	released chan struct{}
	bytes    atomic.Int64
}

func (r *stuckReceiver) Write(b []byte) (int, error) {
	<-r.released
	r.bytes.Add(int64(len(b)))
	return len(b), nil
}

// measureStuck blocks a stream's receiver for d, and then measures the burst that follows. The figure "ahead" is the data written
// beyond the rate within stuckWindow, as the time that it would take at that rate. If another is set, the first stream stays blocked,
// and a new stream on the same limiter is measured.
func measureStuck(streams streamMaker, another bool, d time.Duration) (figures, error) {
	limitWriter, err := streams()
	if err != nil {
		return nil, err
	}
	receiver := &stuckReceiver{released: make(chan struct{})}
	go writeForever(limitWriter(receiver), make([]byte, peerChunk))
	time.Sleep(d)
	if another {
		receiver = &stuckReceiver{released: make(chan struct{})}
		go writeForever(limitWriter(receiver), make([]byte, peerChunk))
	}
	begin := time.Now()
	close(receiver.released)
	time.Sleep(stuckWindow)
	written := ticker.PerSecond(stuckRate).Offset(receiver.bytes.Load())
	return figures{"ahead": float64(max(written-time.Since(begin), 0))}, nil
}
