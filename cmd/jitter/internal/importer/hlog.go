package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/hdr"
	"github.com/takt/takt/jitter"
)

// intervalStart matches the tag, start and length in one line of an HdrHistogram interval log. The maximum and histogram follow.
var intervalStart = regexp.MustCompile(`^(?:Tag=([^,\s]*),)?(\d+\.\d+),(\d+\.\d+)(?:,|$)`)

// hlogRules ignore the heading of the columns, and every line that starts with "#", which the format defines as a comment.
var hlogRules = lineRules{
	ignored:  anyOf(`^#`, `^"StartTimestamp",`),
	fragment: anyOf(`HIST[\w+/]{8}`, `\d\.\d+,\d+\.\d+,`),
}

// An intervalLog is the sum of the intervals in an HdrHistogram log.
type intervalLog struct {
	tags       []string              // the tags in the order of the file; "" stands for untagged lines
	series     map[string]*logSeries // by tag
	cells      int                   // the number of occupied buckets in all series
	start, end float64               // the times of the first interval's start and the last interval's end, in seconds

	untaggedEnd float64 // the end of the newest interval without a tag, in seconds
	gaps        doubts  // a doubt for each time that no untagged interval covers
}

// A logSeries is the sum of the intervals that have one tag.
type logSeries struct {
	counts     map[int64]int64 // the number of samples in each jitter.Bucket, by its lower edge
	total, max int64           // the number of samples, and the highest latency in nanoseconds
}

// readHLog reads an interval log of latencies in nanoseconds. Each tag becomes a thread.
func readHLog(text []byte) (*jitter.Result, error) {
	if bytes.Count(text, []byte("#[Histogram log format")) > 1 {
		return nil, errMultipleResults
	}
	log := intervalLog{series: map[string]*logSeries{}, start: math.Inf(1)}
	lines, err := hlogRules.read(text, log.readLine)
	if err != nil {
		return nil, err
	}
	if len(log.tags) == 0 {
		return nil, errors.New("it has no intervals")
	}
	r := newResult("HdrHistogram log", "hlog")
	r.Duration = seconds(math.Round((log.end-log.start)*1e3) / 1e3) // the log's times are in whole milliseconds
	r.Notes = []string{
		"An interval log has only buckets. Each figure is the upper edge of one, taken as nanoseconds.",
		unknownEndingNote,
	}
	for _, tag := range log.tags {
		if tag == "" && log.untaggedIsSum() {
			continue
		}
		s := log.series[tag]
		t := newThread(cmp.Or(tag, "all"), jitter.Count(s.total))
		t.Latency = s.distribution()
		r.Threads = append(r.Threads, t)
	}
	lines.merge(log.gaps)
	return lines.applyTo(r), nil
}

// untaggedIsSum reports whether the untagged intervals are just the sum of the tagged intervals, as in jitter's own log.
func (l *intervalLog) untaggedIsSum() bool {
	sum := map[int64]int64{}
	for tag, s := range l.series {
		for low, count := range s.counts {
			if tag != "" {
				sum[low] += count
			}
		}
	}
	return len(l.tags) > 1 && maps.Equal(sum, l.series[""].counts)
}

func (s *logSeries) distribution() jitter.Distribution {
	d := unmeasured
	d.Count = jitter.Count(s.total)
	for _, low := range slices.Sorted(maps.Keys(s.counts)) {
		d.Histogram = addSamples(d.Histogram, low, s.counts[low])
	}
	if s.total > 0 {
		d.Max = jitter.Nanos(s.max)
		setPercentiles(&d)
	}
	return d
}

func (l *intervalLog) readLine(line string) (bool, error) {
	m := intervalStart.FindStringSubmatch(line)
	switch {
	case m != nil:
		return true, l.add(line, m)
	case strings.Contains(line, ",HIST") || strings.HasPrefix(line, "Tag="):
		return false, errDamagedInterval
	}
	return false, nil
}

// checkGap adds a doubt if an untagged interval starts well after the previous one ended. start and length are in seconds. Tagged
// intervals are not checked, as a log may leave them out while they are empty.
func (l *intervalLog) checkGap(start, length float64) {
	const rounding = 0.002 // seconds
	if l.untaggedEnd > 0 && start-l.untaggedEnd > length/2+rounding {
		l.gaps.add("The log has no interval from %.3f to %.3f.", l.untaggedEnd, start)
	}
	l.untaggedEnd = start + length
}

// add records the interval in line. m is the line's match of intervalStart.
func (l *intervalLog) add(line string, m []string) error {
	var f numberParser
	start := f.decimal(m[2])
	l.start = min(l.start, start)
	length := f.decimal(m[3])
	l.end = max(l.end, start+length)
	if m[1] == "" {
		l.checkGap(start, length)
	}
	maxText, encoded, _ := strings.Cut(line[len(m[0]):], ",")
	statedMax := f.decimal(maxText) * 1e6 // from milliseconds to nanoseconds
	cells, err := decodeInterval(encoded)
	if err := cmp.Or(err, f.err); err != nil {
		return err
	}
	s := l.series[m[1]]
	if s == nil {
		s = &logSeries{counts: map[int64]int64{}}
		l.series[m[1]] = s
		l.tags = append(l.tags, m[1])
	}
	l.cells -= len(s.counts)
	var highest int64
	for _, c := range cells {
		if !ascending(0, c.count, maxCount-s.total) {
			return errors.New("the interval has an impossible count")
		}
		s.counts[bucket.FineFloor(c.latency)] += c.count
		s.total += c.count
		highest = c.latency
	}
	l.cells += len(s.counts)
	s.max = max(s.max, highest)
	const rounding = 1000 // ns: the stated maximum has three decimals
	switch {
	case l.cells > maxCells || len(l.tags) > rttests.MaxThreads:
		return errors.New("there are too many tags or buckets")
	case statedMax > 2*float64(highest)+rounding && highest > 0:
		return fmt.Errorf("the maximum is %s ms, but %d in the histogram: its values are not nanoseconds", maxText, highest)
	}
	return nil
}

var errDamagedInterval = errors.New("the interval is damaged or cut short")

// decodeInterval returns the occupied buckets of a histogram, each at its upper edge.
func decodeInterval(encoded string) (cells []cell, err error) {
	const maxBytes = 1 << 20 // far more than an interval of latencies fills
	decoded, err := hdr.Decode([]byte(encoded), maxBytes)
	switch {
	case errors.Is(err, hdr.ErrOtherEncoding):
		return nil, errors.New("only the V2 encoding of whole numbers can be read, which HdrHistogram has written since 2015")
	case err != nil:
		return nil, errDamagedInterval
	}
	err = decoded.Each(maxLatency, func(_, high, count int64) { cells = append(cells, cell{high, count}) })
	return cells, err
}
