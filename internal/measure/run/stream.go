package run

import (
	"sync"
	"time"

	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/sample"
)

// A thread's stream holds four seconds of samples, within bounds that keep its memory under 3 MB.
const (
	streamLength     = 4 * time.Second
	streamMinSamples = 64
	streamMaxSamples = 1 << 15
)

// A Sample is one cycle, as [Run.ReadSamples] delivers it.
type Sample struct {
	sample.Sample
	// Unserved marks the last sample of a thread that was still kept from running when the run ended.
	// Its Start is when the run gave up on the thread.
	Unserved bool
	TID, CPU int // the thread and its CPU; set only when another program is watched
}

// A stream buffers one thread's samples until the run's user calls [Run.ReadSamples].
type stream struct {
	ring *sample.Ring

	mu        sync.Mutex // held during ReadSamples, which may be slow; guards the fields below
	deadlines int64      // how many deadlines the samples read so far cover
	newest    Sample     // the last sample read
	ended     bool       // the thread is stuck, and its last sample has been delivered
}

func newStream(size int) *stream { return &stream{ring: sample.NewRing(size)} }

// ReadSamples passes a thread's new samples to take, oldest first, and returns a summary of the samples dropped so far.
// Threads are numbered from 0, in the order of Plan.Threads or else of their CPUs.
//
// A run that watches another program has one stream for all threads, and thread must be 0.
// The run never waits for take, which must not call ReadSamples. Each sample is valid until take returns.
func (r *Run) ReadSamples(thread int, take func(*Sample)) sample.Dropped {
	return r.source.readSamples(thread, take)
}

func (o *ownThreads) readSamples(thread int, take func(*Sample)) sample.Dropped {
	t := o.readers[thread]
	s := t.stream
	if s == nil {
		return sample.Dropped{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	o.mu.Lock()
	end, stuckAt := o.end, t.stuckAt
	o.mu.Unlock()

	if s.ended {
		return t.lost()
	}
	s.ring.Drain(func(next *sample.Sample) {
		s.deadlines += next.Missed + 1
		s.newest.Sample = *next
		take(&s.newest)
	})
	lost := t.lost()
	if stuckAt == 0 {
		return lost
	}
	s.ended = true
	progress := method.Progress{Deadlines: s.deadlines + lost.Latency.Count, Until: s.newest.End(), End: end, Stuck: true}
	unserved := t.thread.Unserved(progress)
	if unserved.Count > 0 {
		last := sample.Sample{Start: stuckAt, Late: stuckAt - unserved.Oldest, Missed: unserved.Count - 1, SMIs: s.newest.SMIs}
		take(&Sample{Sample: last, Unserved: true})
	}
	return lost
}

// lost returns the number and the latencies of the cycles that were dropped because the stream's ring or the figures' ring was full.
func (t *threadReader) lost() sample.Dropped {
	lost := t.stream.ring.Dropped()
	if t.figures != nil {
		earlier := t.figures.Ring.Dropped()
		lost.Cycles += earlier.Cycles
		lost.Latency.Add(earlier.Latency.Count, earlier.Latency.Min, earlier.Latency.Max)
	}
	return lost
}
