package report

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/jitter"
)

// HLog writes latency as an HdrHistogram interval log, in nanoseconds. For each
// interval an untagged line holds all threads together, and a tagged one each thread.
func HLog(w io.Writer, r *jitter.Result) error {
	steps, step := 0, time.Duration(0)
	for _, t := range r.Threads {
		if len(t.Intervals.Packed) > 0 && steps > 0 && t.Intervals.Step.Duration() != step {
			return errors.New("the threads' intervals differ in length")
		} else if len(t.Intervals.Packed) > 0 {
			steps, step = max(steps, len(t.Intervals.Packed)), t.Intervals.Step.Duration()
		}
	}
	if r.Threads[0].Latency.Count == jitter.Unknown {
		return errors.New("an interval log is of latency over time, which cyclictest does not record")
	}
	// The header drops milliseconds, so the lines have absolute times and there is no base time.
	log, start := hdr.NewHistogramLogWriter(w), max(r.Start.UnixMilli(), 0)
	err := errors.Join(log.OutputLogFormatVersion(), log.OutputStartTime(start), log.OutputLegend())
	all, one := hdr.New(1, int64(time.Hour), 2), hdr.New(1, int64(time.Hour), 2)
	unfit := regexp.MustCompile(`[^\w.-]`)
	for i := 0; i < steps && err == nil; i++ {
		from := time.Duration(i) * step
		write := func(h *hdr.Histogram, tag string) error {
			defer h.Reset()
			h.SetTag(tag)
			h.SetStartTimeMs(start + from.Milliseconds())
			h.SetEndTimeMs(start + max(min(from+step, r.Duration.Duration()), from+time.Millisecond).Milliseconds())
			return log.OutputIntervalHistogram(h)
		}
		for n, t := range r.Threads {
			if i >= len(t.Intervals.Packed) {
				continue
			}
			buckets, errRead := t.Intervals.Histogram(i)
			for _, b := range buckets {
				_, _ = one.RecordValues(int64(b.Low), b.Count), all.RecordValues(int64(b.Low), b.Count) // within the hour
			}
			tag := unfit.ReplaceAllString(t.Name, "_")
			if tag == "" {
				tag = fmt.Sprint("thread", n)
			}
			err = errors.Join(err, errRead, write(one, tag))
		}
		err = errors.Join(err, write(all, ""))
	}
	return err
}
