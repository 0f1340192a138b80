package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
)

// The lines of a histogram's footer, each of the form "# NAME: figures".
const (
	footerMin       = "Min Latencies"
	footerAverage   = "Avg Latencies"
	footerMax       = "Max Latencies"
	footerOverflows = "Histogram Overflows"
	footerTotal     = "Total"
	footerMissed    = "Missed Deadlines" // only the first release of jitter cyclictest prints this line and the next
	footerDropped   = "Dropped Samples"
)

var (
	requiredFooterNames = []string{footerMin, footerAverage, footerMax, footerOverflows}
	allFooterNames      = slices.Concat(requiredFooterNames, []string{footerTotal, footerMissed, footerDropped})
)

// cyclictest pads its numbers with zeros to these widths.
const (
	rowDigits    = 6
	footerDigits = 5
)

// A histogramTable holds cyclictest's histogram while it is being read.
type histogramTable struct {
	columns         []column           // a column for each thread; with -H, a last column holds their sum
	totals          []int64            // the number of samples in each column
	footer          map[string][]int64 // the figures of each footer line, by the line's name
	listedOverflows map[int64]int64    // for each thread, the number of overflows that its line "# Thread N:" lists

	begun   bool // the line "# Histogram" has been read
	partial bool // the totals have an extra leading zero, which is how jitter cyclictest marks a partial run

	lastBucket int64   // the latency of the last row read; -1 before the first
	cells      int     // the number of occupied cells in all columns
	numbers    []int64 // the numbers in the current line
}

// isHistogram reports whether text has some part of a histogram.
func isHistogram(text []byte) bool {
	return bytes.Contains(text, []byte("# Histogram")) || bytes.Contains(text, []byte("# Max Latencies:"))
}

// readHistogram reads the output of cyclictest -h or -H, in the layout of any version. text may have other lines too. The output
// does not say whether its unit is 1 ns or 1 µs, so the caller passes unit. A unit of 0 means 1 µs; see [unitOf].
func readHistogram(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	t := histogramTable{footer: map[string][]int64{}, listedOverflows: map[int64]int64{}, lastBucket: -1}
	s, err := cyclictestRules.read(text, t.readLine)
	if err != nil {
		return nil, err
	}
	columns, err := t.finish()
	if err != nil {
		return nil, err
	}
	r, err := convertText(columns, unit)
	if err != nil {
		return nil, err
	}
	if t.partial {
		r.Ending = jitter.Interrupted
		r.Notes = append(r.Notes, "jitter cyclictest marked this histogram as partial: the run ended early, or dropped samples.")
	}
	checkCycles(r, s, nil)
	return finishText(r, s, text, "cyclictest's own histogram does not show an interruption: check the cycles, or use --json."), nil
}

var (
	overflowCycles = regexp.MustCompile(`^# Thread (\d+):([\s\d]*)(?:# (\d+) others)?$`)

	errSecondHistogram = fmt.Errorf("a second histogram begins: %w", errMultipleResults)
	errNoStart         = errors.New(`the start of the histogram is missing: there is no line "# Histogram"`)
)

func (t *histogramTable) readLine(line string) (bool, error) {
	switch {
	case line == "# Histogram" && t.begun:
		return false, errSecondHistogram
	case line == "# Histogram":
		t.begun = true
		return true, nil
	case len(t.footer) > 0 && strippedRow.MatchString(line):
		return false, errSecondHistogram
	case !t.begun && strings.HasPrefix(line, "# "+footerMax+":"):
		return false, errNoStart
	case !t.begun:
		return false, nil
	case strings.HasPrefix(line, "# Thread "):
		return t.readOverflowCycles(line)
	case strings.HasPrefix(line, "# "):
		name, figures, _ := strings.Cut(line[len("# "):], ":")
		return t.readFooter(name, figures)
	case len(t.footer) == 0 && isRow(line):
		return true, t.readRow(line)
	}
	return false, nil
}

func isRow(line string) bool {
	return len(line) >= rowDigits && strings.Trim(line[:rowDigits], "0123456789") == ""
}

func (t *histogramTable) readFooter(name, figures string) (bool, error) {
	if !slices.Contains(allFooterNames, name) {
		return false, nil
	}
	if t.footer[name] != nil {
		return false, errSecondHistogram
	}
	if err := t.readNumbers(figures, footerDigits); err != nil {
		return false, err
	}
	t.footer[name] = slices.Clone(t.numbers)
	if name == footerTotal {
		first := strings.Fields(figures)[0]
		t.partial = len(first) > rttests.TotalDigits && first[0] == '0'
	}
	return true, nil
}

func (t *histogramTable) readOverflowCycles(line string) (bool, error) {
	m := overflowCycles.FindStringSubmatch(line)
	if m == nil || len(t.listedOverflows) > rttests.MaxThreads {
		return false, nil
	}
	var f numberParser
	t.listedOverflows[f.integer(m[1])] = int64(len(strings.Fields(m[2]))) + f.integer("0"+m[3])
	return true, f.err
}

// readNumbers parses the numbers in text into t.numbers. cyclictest pads each number to width digits, so a shorter number was cut
// off.
func (t *histogramTable) readNumbers(text string, width int) error {
	const maxNumbers = 1 + rttests.MaxThreads + 1 // the bucket, the threads and their sum
	t.numbers = t.numbers[:0]
	for field := range strings.FieldsSeq(text) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil || n < 0 || n > maxCount || len(field) < width {
			return fmt.Errorf("%.20q is damaged or cut short", field)
		}
		t.numbers = append(t.numbers, n)
		if len(t.numbers) > maxNumbers {
			return fmt.Errorf("there are more than %d threads", rttests.MaxThreads)
		}
	}
	if len(t.numbers) == 0 {
		return errors.New("the line is cut short")
	}
	return nil
}

// readRow reads one row of the histogram from line: the bucket's latency, then each column's count.
func (t *histogramTable) readRow(line string) error {
	if err := t.readNumbers(line, rowDigits); err != nil {
		return err
	}
	bucket, counts := t.numbers[0], t.numbers[1:]
	if t.columns == nil {
		t.makeColumns(len(counts))
	}
	switch {
	case len(counts) != len(t.columns):
		return fmt.Errorf("the row has %d columns, where the first has %d: it is damaged or cut short", len(counts), len(t.columns))
	case bucket <= t.lastBucket:
		return fmt.Errorf("bucket %d comes after bucket %d", bucket, t.lastBucket)
	case bucket >= rttests.MaxBuckets || t.cells > maxCells:
		return errTooManyCells
	}
	t.lastBucket = bucket
	for i, count := range counts {
		if count > 0 {
			t.columns[i].cells = append(t.columns[i].cells, cell{bucket, count})
			t.totals[i] += count
			t.cells++
		}
	}
	return nil
}

func (t *histogramTable) makeColumns(n int) {
	t.columns = make([]column, n)
	t.totals = make([]int64, n)
}

// finish checks that the table is complete, and returns a column for each thread.
func (t *histogramTable) finish() ([]column, error) {
	if !t.begun {
		return nil, errNoStart
	}
	threads := len(t.footer[footerMin]) // this line has no figure for the sum, even with -H
	if t.columns == nil {               // every sample overflowed
		t.makeColumns(threads)
	}
	if err := t.checkShape(threads); err != nil {
		return nil, err
	}
	for i := range threads {
		total := t.figure(footerTotal, i)
		if total != absent && total != t.totals[i] {
			return nil, fmt.Errorf("rows are missing or damaged: thread %d has %d samples in them, and a total of %d", i, t.totals[i], total)
		}
		c := &t.columns[i]
		c.min = t.figure(footerMin, i)
		c.average = float64(t.figure(footerAverage, i))
		c.max = t.figure(footerMax, i)
		c.overflows = t.figure(footerOverflows, i)
		c.dropped = max(t.figure(footerDropped, i), 0)
		c.missed = t.figure(footerMissed, i)
		c.cpu = absent
		if t.listedOverflows[int64(i)] > c.overflows {
			return nil, fmt.Errorf("thread %d lists %d overflows, and counts %d", i, t.listedOverflows[int64(i)], c.overflows)
		}
		// jitter cyclictest counts dropped samples as overflows, wherever they lie.
		if !t.partial && c.overflows > c.dropped && c.max <= t.lastBucket {
			return nil, fmt.Errorf("thread %d has overflows, but its maximum of %d lies within the histogram", i, c.max)
		}
	}
	maxima := t.footer[footerMax]
	if len(maxima) > threads && maxima[threads] != slices.Max(maxima[:threads]) {
		return nil, fmt.Errorf(`the last figure of "# %s" is not the highest of the others`, footerMax)
	}
	return t.columns[:threads], nil
}

// checkShape checks that the footer and the rows have a figure for each thread, and at most one more for the sum.
func (t *histogramTable) checkShape(threads int) error {
	for _, name := range allFooterNames {
		n := len(t.footer[name])
		if n == 0 && slices.Contains(requiredFooterNames, name) {
			return fmt.Errorf(`the histogram is cut short: there is no line "# %s"`, name)
		}
		if n != 0 && n != threads && n != threads+1 {
			return fmt.Errorf(`the line "# %s" has %d figures for %d threads: it is damaged or cut short`, name, n, threads)
		}
	}
	if len(t.columns) == threads {
		return nil
	}
	if len(t.columns) != threads+1 {
		return fmt.Errorf("the rows have %d columns for %d threads", len(t.columns), threads)
	}
	var sum int64
	for _, total := range t.totals[:threads] {
		sum += total
	}
	if sum != t.totals[threads] {
		return errors.New("the last column is not the sum of the others")
	}
	return nil
}

// figure returns a thread's figure in the named line of the footer, or absent.
func (t *histogramTable) figure(name string, thread int) int64 {
	if t.footer[name] == nil {
		return absent
	}
	return t.footer[name][thread]
}
