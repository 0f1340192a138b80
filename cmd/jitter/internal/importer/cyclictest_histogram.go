package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/takt/takt/cmd/jitter/internal/dropin"
	"github.com/takt/takt/jitter"
)

// mostCells bounds the occupied buckets of all threads together.
const mostCells = 1 << 23

// A table is a histogram while it is being read.
type table struct {
	columns      []column // with -H, the last is the sum
	totals       []int64
	footer       map[string][]int64
	begun, broke bool
	partial      bool // its totals have the extra zero of Run.totalWidth
	last         int64
	cells        int
	row          []int64
}

// isHistogram reports whether text has some part of a histogram.
func isHistogram(text []byte) bool {
	return bytes.Contains(text, []byte("# Histogram")) || bytes.Contains(text, []byte("# Max Latencies:"))
}

// readHistogram reads the output of -h or -H, in the layout of any version, among
// other lines. It does not say whether its unit is 1 ns or 1 µs; with a unit of 0
// that is 1 µs, unless the figures make it doubtful.
func readHistogram(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	t, number := table{footer: map[string][]int64{}, last: -1}, 0
	for line := range bytes.Lines(text) {
		number++
		if err := t.take(bytes.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	columns, err := t.finish()
	if err != nil {
		return nil, err
	}
	// No machine's best wake-up takes 300 µs, and none takes as little as 300 ns.
	switch least := slices.Min(t.footer["Min Latencies"]); {
	case unit == 0 && least >= 300 && slices.Max(t.footer["Max Latencies"]) > 0:
		return nil, fmt.Errorf("the least latency is %d, which suggests cyclictest -N; say which with --unit ns or --unit us", least)
	case unit == 1 && least < 300 && slices.Max(t.footer["Avg Latencies"]) < 300:
		return nil, fmt.Errorf("the least latency is %d, too little to be nanoseconds; to mix units, first save each file with jitter report --json", least)
	}
	r, err := convert(columns, cmp.Or(unit, 1000))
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

// footerRows start with the four that every histogram has. The last two are in those of our first release.
var footerRows = []string{
	"Min Latencies", "Avg Latencies", "Max Latencies", "Histogram Overflows", "Total", "Missed Deadlines", "Dropped Samples",
}

func (t *table) take(line []byte) error {
	switch {
	case string(line) == "# Histogram":
		if t.begun {
			return errors.New("a second histogram begins; put each in a file of its own")
		}
		t.begun = true
	case bytes.HasPrefix(line, []byte("# Break value:")):
		t.broke = true
	case !t.begun:
	case bytes.HasPrefix(line, []byte("# ")):
		if name, values, _ := bytes.Cut(line[2:], []byte(":")); slices.Contains(footerRows, string(name)) && t.footer[string(name)] == nil {
			if err := t.numbers(values, 5); err != nil {
				return err
			}
			t.footer[string(name)] = slices.Clone(t.row)
			if first := bytes.Fields(values)[0]; string(name) == "Total" {
				t.partial = len(first) > dropin.TotalDigits && first[0] == '0'
			}
		}
	case len(t.footer) == 0 && len(line) >= 6 && len(bytes.Trim(line[:6], "0123456789")) == 0:
		if err := t.numbers(line, 6); err != nil {
			return err
		}
		return t.addRow(t.row[0], t.row[1:])
	}
	return nil
}

// numbers reads a row. Each number is padded to width, so a shorter one was cut off.
func (t *table) numbers(text []byte, width int) error {
	t.row = t.row[:0]
	for field := range bytes.FieldsSeq(text) {
		n, err := strconv.ParseInt(string(field), 10, 64)
		if err != nil || n < 0 || n > mostCount || len(field) < width {
			return fmt.Errorf("%.20q is damaged or cut short", field)
		}
		if t.row = append(t.row, n); len(t.row) > dropin.MaxThreads+2 {
			return fmt.Errorf("there are more than %d threads", dropin.MaxThreads)
		}
	}
	if len(t.row) == 0 {
		return errors.New("the line is cut short")
	}
	return nil
}

func (t *table) addRow(bucket int64, counts []int64) error {
	if t.columns == nil {
		t.columns, t.totals = make([]column, len(counts)), make([]int64, len(counts))
	}
	switch {
	case len(counts) != len(t.columns):
		return fmt.Errorf("the row has %d columns, where the first has %d: it is damaged or cut short", len(counts), len(t.columns))
	case bucket <= t.last:
		return fmt.Errorf("bucket %d comes after bucket %d", bucket, t.last)
	case bucket >= dropin.MaxBuckets || t.cells > mostCells:
		return errors.New("the histogram is larger than any that cyclictest writes")
	}
	t.last = bucket
	for i, n := range counts {
		if n > 0 {
			t.columns[i].counts, t.totals[i], t.cells = append(t.columns[i].counts, [2]int64{bucket, n}), t.totals[i]+n, t.cells+1
		}
	}
	return nil
}

func (t *table) finish() ([]column, error) {
	if !t.begun {
		return nil, errors.New(`the start of the histogram is missing: there is no line "# Histogram"`)
	}
	threads := len(t.footer["Min Latencies"]) // which never has a sum
	for i, name := range footerRows {
		if n := len(t.footer[name]); n == 0 && i < 4 {
			return nil, fmt.Errorf(`the histogram is cut short: there is no line "# %s"`, name)
		} else if n != 0 && n != threads && n != threads+1 {
			return nil, fmt.Errorf(`the line "# %s" has %d figures for %d threads: it is damaged or cut short`, name, n, threads)
		}
	}
	if t.columns == nil { // every sample overflowed
		t.columns, t.totals = make([]column, threads), make([]int64, threads)
	}
	if len(t.columns) != threads && len(t.columns) != threads+1 {
		return nil, fmt.Errorf("the rows have %d columns for %d threads", len(t.columns), threads)
	}
	if len(t.columns) > threads && sum(t.totals[:threads]) != t.totals[threads] {
		return nil, errors.New("the last column is not the sum of the others")
	}
	for i := range threads {
		figure := func(name string) int64 {
			if row := t.footer[name]; row != nil {
				return row[i]
			}
			return -1
		}
		if total := figure("Total"); total >= 0 && total != t.totals[i] {
			return nil, fmt.Errorf("rows are missing or damaged: thread %d has %d samples in them, and a total of %d", i, t.totals[i], total)
		}
		c := &t.columns[i]
		c.min, c.average, c.max = figure("Min Latencies"), float64(figure("Avg Latencies")), figure("Max Latencies")
		c.overflows, c.missed, c.cpu = figure("Histogram Overflows"), figure("Missed Deadlines"), -1
		c.dropped = max(figure("Dropped Samples"), 0)
	}
	return t.columns[:threads], nil
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}
