package importer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/takt/takt/cmd/jitter/internal/dropin"
	"github.com/takt/takt/jitter"
)

// The lines of a histogram's footer, each of the form "# NAME: figures".
const (
	footerMin       = "Min Latencies"
	footerAverage   = "Avg Latencies"
	footerMax       = "Max Latencies"
	footerOverflows = "Histogram Overflows"
	footerTotal     = "Total"
	footerMissed    = "Missed Deadlines" // only from the drop-in's first release
	footerDropped   = "Dropped Samples"  // likewise
)

var (
	requiredFooter = []string{footerMin, footerAverage, footerMax, footerOverflows}
	wholeFooter    = slices.Concat(requiredFooter, []string{footerTotal, footerMissed, footerDropped})
)

// cyclictest pads its numbers with zeros to so many digits.
const (
	rowDigits    = 6
	footerDigits = 5
)

// A table is a histogram while it is being read.
type table struct {
	columns []column // with -H, the last is the sum
	totals  []int64  // of each column
	footer  map[string][]int64

	begun   bool // the line "# Histogram" has been read
	broke   bool // the run ended at the latency of -b
	partial bool // the totals have an extra zero, the drop-in's mark of a partial run

	lastBucket int64
	cells      int     // in all columns
	numbers    []int64 // of the current line
}

// isHistogram reports whether text has some part of a histogram.
func isHistogram(text []byte) bool {
	return bytes.Contains(text, []byte("# Histogram")) || bytes.Contains(text, []byte("# Max Latencies:"))
}

// readHistogram reads the output of -h or -H, in the layout of any version, among
// other lines. The output does not say whether its unit is 1 ns or 1 µs. A unit of 0
// means 1 µs, unless the figures make that doubtful.
func readHistogram(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	t := table{footer: map[string][]int64{}, lastBucket: -1}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if err := t.readLine(bytes.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	columns, err := t.finish()
	if err != nil {
		return nil, err
	}
	unit, err = unitOf(columns, unit)
	if err != nil {
		return nil, err
	}
	r, err := convert(columns, unit)
	if err != nil {
		return nil, err
	}
	switch {
	case t.broke:
		r.Ending = jitter.Broke
	case t.partial:
		r.Ending = jitter.Interrupted
		r.Notes = append(r.Notes, "jitter cyclictest marked this histogram as partial: the run ended early, or dropped samples.")
	default:
		r.Notes = append(r.Notes, "cyclictest's own histogram does not show an interruption: check the cycles, or use --json.")
	}
	r.Judge()
	return r, nil
}

func (t *table) readLine(line []byte) error {
	switch {
	case string(line) == "# Histogram":
		if t.begun {
			return errors.New("a second histogram begins; put each in a file of its own")
		}
		t.begun = true
	case bytes.HasPrefix(line, []byte("# Break value:")):
		t.broke = true
	case t.begun && bytes.HasPrefix(line, []byte("# ")):
		name, figures, _ := bytes.Cut(line[len("# "):], []byte(":"))
		return t.readFooter(string(name), figures)
	case t.begun && len(t.footer) == 0 && isRow(line):
		return t.readRow(line)
	}
	return nil
}

func isRow(line []byte) bool {
	return len(line) >= rowDigits && len(bytes.Trim(line[:rowDigits], "0123456789")) == 0
}

// readFooter keeps the first line of each known name.
func (t *table) readFooter(name string, figures []byte) error {
	if !slices.Contains(wholeFooter, name) || t.footer[name] != nil {
		return nil
	}
	if err := t.readNumbers(figures, footerDigits); err != nil {
		return err
	}
	t.footer[name] = slices.Clone(t.numbers)
	if name == footerTotal {
		first := bytes.Fields(figures)[0]
		t.partial = len(first) > dropin.TotalDigits && first[0] == '0'
	}
	return nil
}

// readNumbers fills t.numbers. Each number is padded to width, so a shorter one was cut off.
func (t *table) readNumbers(text []byte, width int) error {
	const maxNumbers = 1 + dropin.MaxThreads + 1 // the bucket, the threads and their sum
	t.numbers = t.numbers[:0]
	for field := range bytes.FieldsSeq(text) {
		n, err := strconv.ParseInt(string(field), 10, 64)
		if err != nil || n < 0 || n > maxCount || len(field) < width {
			return fmt.Errorf("%.20q is damaged or cut short", field)
		}
		t.numbers = append(t.numbers, n)
		if len(t.numbers) > maxNumbers {
			return fmt.Errorf("there are more than %d threads", dropin.MaxThreads)
		}
	}
	if len(t.numbers) == 0 {
		return errors.New("the line is cut short")
	}
	return nil
}

// readRow reads a bucket, and each column's count in it.
func (t *table) readRow(line []byte) error {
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
	case bucket >= dropin.MaxBuckets || t.cells > maxCells:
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

func (t *table) makeColumns(n int) {
	t.columns = make([]column, n)
	t.totals = make([]int64, n)
}

// finish checks that the table is whole, and returns a column for each thread.
func (t *table) finish() ([]column, error) {
	if !t.begun {
		return nil, errors.New(`the start of the histogram is missing: there is no line "# Histogram"`)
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
	}
	return t.columns[:threads], nil
}

// checkShape checks that the footer and the rows have a figure for each thread, and at most a sum besides.
func (t *table) checkShape(threads int) error {
	for _, name := range wholeFooter {
		n := len(t.footer[name])
		if n == 0 && slices.Contains(requiredFooter, name) {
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
func (t *table) figure(name string, thread int) int64 {
	if t.footer[name] == nil {
		return absent
	}
	return t.footer[name][thread]
}
