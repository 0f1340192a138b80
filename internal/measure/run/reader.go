package run

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
)

// The ring from a thread to its figures holds two seconds of samples, within these bounds.
const (
	ringLength     = 2 * time.Second
	ringMinSamples = 1 << 10
	ringMaxSamples = 1 << 14
)

// A threadReader reads one sampling thread's ring, and adds the samples to the thread's figures (statistics). The run's mu guards
// it.
type threadReader struct {
	thread   *method.Thread
	figures  *account.Account         // nil with Plan.SkipFigures; the thread then writes straight to its stream
	stream   *stream                  // nil without Plan.Stream
	analysis *analysis.ThreadAnalysis // nil unless the run looks for the causes of spikes
	hotplug  machine.HotplugMonitor

	unexplained cause.Spike // scratch space for handleCycle, so that collecting does not allocate

	closed  bool          // the figures are final, and later samples are ignored
	stuckAt int64         // when the run gave up waiting for the thread; 0 if it did not
	usage   *result.Usage // nil until the thread has returned
}

func newThreadReader(p *Plan, process *method.Process, spec method.Spec) (t *threadReader, err error) {
	t = new(threadReader)
	if p.Stream {
		t.stream = newStream(samplesIn(spec, streamLength, streamMinSamples, streamMaxSamples))
		spec.Ring = t.stream.ring
	}
	if !p.SkipFigures {
		t.figures = account.New(samplesIn(spec, ringLength, ringMinSamples, ringMaxSamples), p.Work > 0)
		spec.Ring = t.figures.Ring
	}
	t.thread, err = p.Method.NewThread(process, spec)
	return t, err
}

// samplesIn returns how many samples the thread of spec makes in the time length, clamped to minSamples and maxSamples.
func samplesIn(spec method.Spec, length time.Duration, minSamples, maxSamples int) int {
	return int(min(max(length/spec.Rate.Offset(1), time.Duration(minSamples)), time.Duration(maxSamples)))
}

func (t *threadReader) start(begin, end int64) {
	if t.figures != nil {
		t.figures.Stats.Begin = begin
	}
	t.thread.Start(begin, end)
}

// readEvery returns the time in which the thread fills an eighth of its ring.
func (t *threadReader) readEvery() time.Duration {
	return t.thread.Rate().Offset(int64(t.figures.Ring.Size() / 8))
}

// read collects the new samples, and does the thread's periodic work. end is when the window, the measured period, closes.
func (t *threadReader) read(end int64) {
	if t.figures != nil {
		t.drain(end)
		t.thread.Maintain(t.figures)
	}
}

// flush brings the figures up to date.
func (t *threadReader) flush(end int64) {
	if t.figures != nil && !t.closed {
		t.drain(end)
		t.thread.Flush(t.figures)
	}
}

// drain moves the samples from the ring to the figures and the stream. It leaves out the deadlines outside the window, which closes
// at end.
func (t *threadReader) drain(end int64) {
	t.figures.Ring.Drain(func(s *sample.Sample) {
		if !t.clip(s, t.figures.Stats.Begin, end) {
			return
		}
		t.handleCycle(t.figures.Open(s))
		t.figures.Stats.Settle()
		if t.stream != nil {
			t.stream.ring.Push(s)
		}
	})
	t.explain()
}

// clip removes from s the deadlines outside the window from begin to end, and reports whether any deadline remains.
func (t *threadReader) clip(s *sample.Sample, begin, end int64) bool {
	oldest, newest := s.Start-s.Late, s.Start-s.ServedLatency()
	if oldest >= end || newest < begin {
		return false
	}
	if oldest >= begin && newest < end {
		return true
	}
	g := t.thread.Grid()
	first, last := g.First(max(oldest, begin)), g.Last(min(newest, end-1))
	s.Due = g.At(last)
	s.Late = s.Start - g.At(first)
	s.Missed = last - first
	return last >= first
}

// handleCycle passes the cycle s to the analysis or, if the run has no analysis, straight to the log of spikes.
func (t *threadReader) handleCycle(s cause.Spike) {
	if t.analysis != nil {
		t.analysis.Consider(s)
		return
	}
	t.unexplained = s
	t.thread.OnSpike(&t.unexplained)
	t.figures.Spikes.Add(s)
}

// explain finds the causes of the cycles that were passed to handleCycle.
func (t *threadReader) explain() {
	if t.analysis != nil {
		t.analysis.Explain()
	}
}

// close makes the figures final, so that they count every deadline before end. returned says whether the thread has exited; now is
// the current time. The returned notes say which figures are lower bounds, and the faults say why the figures cannot be trusted.
func (t *threadReader) close(end, now int64, returned bool) (notes, faults []string) {
	t.flush(end)
	t.closed = true
	if returned {
		t.usage = t.thread.Usage()
	}
	faults = t.thread.Faults()
	if len(faults) > 0 {
		return nil, faults
	}
	if !returned {
		t.stuckAt = now
	}
	if t.hotplug.WentOffline() {
		faults = append(faults, fmt.Sprintf("CPU %v went offline during the run.", t.thread.Settings().CPUs))
	}
	if t.figures == nil {
		return nil, faults
	}
	progress := method.Progress{Deadlines: t.figures.Latency().Count, Until: t.figures.Stats.Newest.End(), End: end, Stuck: !returned}
	unserved := t.thread.Unserved(progress)
	if unserved.Count > 0 {
		t.handleCycle(t.figures.AddUnserved(unserved, now))
		t.explain()
	}
	return t.figures.Notes(t.thread.Name()), faults
}
