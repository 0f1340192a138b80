package importer

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/jitter"
)

// sampleWidth is the width to which cyclictest -v pads each of its numbers.
const sampleWidth = 8

// samplesMark is the placeholder that readLines leaves in a file's text wherever it has removed consecutive samples.
const samplesMark = "(samples of cyclictest -v)"

// A sampleStream sums up the lines of cyclictest -v, which are "thread: cycle: latency".
type sampleStream struct {
	threads []sampleStats // indexed by thread number
	cells   int           // the number of cells in all threads
	gaps    bool          // some cycles have no line
}

// A sampleStats sums up one thread's samples. Latencies are in cyclictest's unit.
type sampleStats struct {
	cells            map[int64]*cell // by the bucket's lower edge; a cell's latency is the highest sample in its bucket
	count, nextCycle int64           // the number of samples, and the cycle number that is expected next
	min, max         int64
	sum              float64
}

// A sample is one line of cyclictest -v.
type sample struct {
	prefix         []byte // whatever a log has put before the line
	thread         int
	cycle, latency int64
}

// parseSample parses line as a sample. isSample is false for any other line, and err is set for a damaged sample. It reads from the
// right, so the line may have any prefix.
func parseSample(line []byte) (s sample, isSample bool, err error) {
	trimmed := bytes.TrimRight(line, " \t\r\n")
	colon := bytes.LastIndexByte(trimmed, ':')
	if colon < 0 {
		return s, false, nil
	}
	rest, cycle, okCycle := cutLastNumber(trimmed[:colon])
	rest, spaced := bytes.CutSuffix(bytes.TrimRight(rest, " \t"), []byte(":"))
	// The padding distinguishes a sample from a time of day, or a line of prose.
	padded := colon-len(rest) > sampleWidth
	prefix, thread, okThread := cutLastNumber(rest)
	separate := len(prefix) == 0 || prefix[len(prefix)-1] == ' ' || prefix[len(prefix)-1] == '\t'
	if !okCycle || !spaced || !padded || !okThread || !separate {
		return s, false, nil
	}
	field := trimmed[colon+1:]
	if len(field) < sampleWidth {
		return s, true, errors.New("cyclictest's sample is cut short")
	}
	field, smis, _ := bytes.Cut(bytes.TrimLeft(field, " \t"), []byte(" "))
	rest, latency, ok := cutLastNumber(field)
	if !ok || len(rest) > 0 || len(bytes.Trim(smis, "0123456789 ")) > 0 || thread >= rttests.MaxThreads {
		return s, true, fmt.Errorf("cyclictest's sample %.40q is damaged", bytes.TrimSpace(line))
	}
	return sample{prefix: prefix, thread: int(thread), cycle: cycle, latency: latency}, true, nil
}

// cutLastNumber splits text into the number n at its end, and the rest. ok is false if there are no digits, or too many.
func cutLastNumber(text []byte) (rest []byte, n int64, ok bool) {
	const maxDigits = 13 // keeps n below maxLatency
	start := len(text)
	for start > 0 && text[start-1] >= '0' && text[start-1] <= '9' {
		start--
	}
	for _, digit := range text[start:] {
		n = n*10 + int64(digit-'0')
	}
	return text[:start], n, start < len(text) && len(text)-start <= maxDigits
}

func (s *sampleStream) grow(threads int) {
	for len(s.threads) < threads {
		s.threads = append(s.threads, sampleStats{cells: map[int64]*cell{}, min: maxCount})
	}
}

// count records one sample. It returns an error if the thread's cycle numbers start again, or there are too many cells.
func (s *sampleStream) count(thread int, cycle, latency int64) error {
	s.grow(thread + 1)
	t := &s.threads[thread]
	if cycle < t.nextCycle && latency == 0 { // cyclictest prints a latency of 0 with the number of an earlier cycle
		cycle = t.nextCycle
	}
	if cycle < t.nextCycle {
		return fmt.Errorf("the cycles of thread %d start again: %w", thread, errMultipleResults)
	}
	s.gaps = s.gaps || cycle > t.nextCycle
	t.nextCycle = cycle + 1
	t.count++
	t.sum += float64(latency)
	t.min = min(t.min, latency)
	t.max = max(t.max, latency)
	floor := bucket.Fine.Floor(latency)
	c := t.cells[floor]
	if c == nil {
		c = new(cell)
		t.cells[floor] = c
		s.cells++
	}
	c.latency = max(c.latency, latency)
	c.count++
	if s.cells > maxCells {
		return errTooManyCells
	}
	return nil
}

var threadHeading = regexp.MustCompile(`Thread \d+ Interval:`)

// result converts the samples to a result. text is the file without its samples, and unit is as for [unitOf].
func (s *sampleStream) result(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	s.grow(len(threadHeading.FindAll(text, rttests.MaxThreads)))
	var columns []column
	for _, t := range s.threads {
		c := column{min: t.min, max: t.max, average: t.sum / float64(max(t.count, 1)), cpu: absent, missed: absent, wideCells: true}
		for _, floor := range slices.Sorted(maps.Keys(t.cells)) {
			c.cells = append(c.cells, *t.cells[floor])
		}
		columns = append(columns, c)
	}
	lines, err := cyclictestRules.read(text, readNothing)
	if err != nil {
		return nil, err
	}
	r, err := convertText(columns, unit)
	if err != nil {
		return nil, err
	}
	if s.gaps {
		r.Ending = jitter.Interrupted
		r.Notes = append(r.Notes, "Some cycles have no line in the file, so its figures are of a part of the run.")
	}
	return finishText(r, lines, text, unknownEndingNote), nil
}
