package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/jitter"
)

// notInTag matches the characters to replace when a thread's name becomes a tag in the log. A comma or a space would end the tag.
var notInTag = regexp.MustCompile(`[^\w.-]`)

// HLog writes latency as an HdrHistogram interval log, in nanoseconds. Each interval has a tagged line for each thread, and an
// untagged line for all threads together.
func HLog(w io.Writer, r *jitter.Result) error {
	count, step, err := intervalsOf(r)
	if err != nil {
		return err
	}
	if !r.Threads[0].Lateness().Count.Known() {
		return errors.New("an interval log is of latency over time, which cyclictest does not record")
	}
	// The header drops milliseconds, so the lines have absolute times and there is no base time.
	log := hdr.NewHistogramLogWriter(w)
	startMs := max(r.Start.UnixMilli(), 0)
	if err := errors.Join(log.OutputLogFormatVersion(), log.OutputStartTime(startMs), log.OutputLegend()); err != nil {
		return err
	}
	const digits = 2 // significant digits, as in a result's interval histograms
	all := hdr.New(1, int64(time.Hour), digits)
	perThread := hdr.New(1, int64(time.Hour), digits)
	for i := range count {
		from := time.Duration(i) * step
		to := min(from+step, r.Duration.Duration())
		to = max(to, from+time.Millisecond) // the log's unit of time
		flush := func(h *hdr.Histogram, tag string) error {
			defer h.Reset()
			h.SetTag(tag)
			h.SetStartTimeMs(startMs + from.Milliseconds())
			h.SetEndTimeMs(startMs + to.Milliseconds())
			return log.OutputIntervalHistogram(h)
		}
		for n, t := range r.Threads {
			if i >= len(t.Intervals.Packed) {
				continue
			}
			buckets, err := t.Intervals.Histogram(i)
			if err != nil {
				return err
			}
			for _, b := range buckets {
				// Recording fails only above an hour, where a result has no bucket.
				_ = perThread.RecordValues(int64(b.Low), b.Count)
				_ = all.RecordValues(int64(b.Low), b.Count)
			}
			tag := cmp.Or(notInTag.ReplaceAllString(t.Name, "_"), fmt.Sprint("thread", n))
			if err := flush(perThread, tag); err != nil {
				return err
			}
		}
		if err := flush(all, ""); err != nil {
			return err
		}
	}
	return nil
}

// intervalsOf returns the largest number of intervals that a thread has, and the length of an interval.
func intervalsOf(r *jitter.Result) (count int, step time.Duration, err error) {
	for _, t := range r.Threads {
		if len(t.Intervals.Packed) == 0 {
			continue
		}
		if count > 0 && t.Intervals.Step.Duration() != step {
			return 0, 0, errors.New("the threads' intervals differ in length")
		}
		count = max(count, len(t.Intervals.Packed))
		step = t.Intervals.Step.Duration()
	}
	return count, step, nil
}
