package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/jitter"
)

// cyclictest's two units.
const (
	nanosecond  jitter.Nanos = 1
	microsecond jitter.Nanos = 1000
)

const (
	// maxCount bounds each figure, so that sums and the change of unit cannot overflow.
	maxCount = 1 << 50
	// maxCells bounds the occupied buckets of all threads together: 128 MiB of cells.
	maxCells = 1 << 23
	// absent stands for a figure that the file does not have.
	absent = -1

	cyclictestMethod jitter.Method = "cyclictest"
)

var errTooManyCells = errors.New("the histogram is larger than any that its tool writes")

// A column is what a tool recorded of one thread: a histogram and its summary. Latencies are in the tool's unit. The readers of
// cyclictest, oslat and timerlat all fill columns, and then convert them to a result.
type column struct {
	cells     []cell // the occupied buckets, in ascending order of latency
	overflows int64  // the number of samples that are in no cell
	dropped   int64  // the number of samples that jitter cyclictest dropped; overflows includes them
	min, max  int64
	average   float64
	cpu       int64 // the CPU on which the thread ran, or absent
	missed    int64 // the number of missed deadlines, or absent
	// wideCells says that the cells are wider than one unit, and that each cell's latency is its upper edge. The cells then need not
	// match min, max or average.
	wideCells bool
}

// A cell is an occupied bucket of a tool's histogram.
type cell struct{ latency, count int64 }

// convert returns a result with a thread for each of cyclictest's columns, whose figures are in unit. The caller sets the verdict,
// once it knows how the run ended.
func convert(columns []column, unit jitter.Nanos) (*jitter.Result, error) {
	r := newResult("cyclictest", cyclictestMethod)
	r.Notes = []string{"cyclictest records wake alone: a stall is one sample, so its percentiles leave out what that cost."}
	if unit > nanosecond {
		r.Notes = append(r.Notes, roundedDownNote)
	}
	var overflows jitter.Count
	for i, c := range columns {
		t, err := c.thread(i, unit)
		if err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
		r.Threads = append(r.Threads, t)
		overflows += t.Wake.Overflows
	}
	hasCells := slices.ContainsFunc(columns, func(c column) bool { return len(c.cells) > 0 })
	if overflows > 0 && !hasCells {
		r.Notes = append(r.Notes, "No sample is in a histogram, so there are no percentiles: run cyclictest with an -h that covers them.")
	} else if overflows > 0 {
		const note = "%v samples lie outside its histogram. They are in the count and the maximum; a percentile among them is unknown."
		r.Notes = append(r.Notes, fmt.Sprintf(note, overflows))
	}
	return r, nil
}

// unitOf returns the unit of the figures in columns, which cyclictest's text does not state. That is userUnit (from --unit), or 1
// µs if userUnit is 0. unitOf returns an error if the figures are unlikely to be in that unit.
func unitOf(columns []column, userUnit jitter.Nanos) (jitter.Nanos, error) {
	// On any machine, the minimum wake-up latency is above 300 ns and below 300 µs.
	const threshold = 300
	lowest := int64(maxCount)
	var highest int64
	var highestAverage float64
	for _, c := range columns {
		lowest = min(lowest, c.min)
		highest = max(highest, c.max)
		highestAverage = max(highestAverage, c.average)
	}
	switch {
	case userUnit == 0 && lowest >= threshold && highest > 0:
		return 0, fmt.Errorf("the least latency is %d, which suggests cyclictest -N; say which with --unit ns or --unit us", lowest)
	case userUnit == nanosecond && lowest < threshold && highestAverage < threshold:
		return 0, fmt.Errorf("the least latency is %d, too little to be nanoseconds; "+
			"to mix units, first save each file with jitter report --json", lowest)
	}
	return cmp.Or(userUnit, microsecond), nil
}

func (c column) thread(number int, unit jitter.Nanos) (jitter.Thread, error) {
	wake, err := c.distribution(unit)
	if err != nil {
		return jitter.Thread{}, err
	}
	if c.dropped < 0 || c.dropped > c.overflows {
		return jitter.Thread{}, fmt.Errorf("%d dropped samples do not fit %d overflows", c.dropped, c.overflows)
	}
	t := newThread(fmt.Sprint("T", number), wake.Count)
	t.Dropped = jitter.Count(c.dropped)
	t.Wake = wake
	if c.cpu >= 0 {
		t.Name = fmt.Sprintf("T%d cpu%d", number, c.cpu)
		t.CPU = jitter.Count(c.cpu)
	}
	if c.missed >= 0 && c.missed < maxCount {
		t.Missed = jitter.Count(c.missed)
	}
	return t, nil
}

func (c column) distribution(unit jitter.Nanos) (jitter.Distribution, error) {
	d := unmeasured
	d.Unit = unit
	d.Overflows = jitter.Count(c.overflows)
	d.Count = d.Overflows
	for _, cell := range c.cells {
		if !c.fits(cell) || d.Count > maxCount {
			return d, fmt.Errorf("%d samples in bucket %d do not fit a minimum of %d and a maximum of %d", cell.count, cell.latency, c.min, c.max)
		}
		d.Count += jitter.Count(cell.count)
		d.Histogram = addSamples(d.Histogram, cell.latency*int64(unit), cell.count)
	}
	if d.Count == 0 && c.max == 0 {
		return d, nil
	}
	if err := c.checkSummary(); err != nil {
		return d, err
	}
	d.Min = jitter.Nanos(c.min) * unit
	d.Mean = jitter.Nanos(math.Round(c.average * float64(unit)))
	d.Max = jitter.Nanos(c.max) * unit
	setPercentiles(&d)
	return d, nil
}

// fits reports whether cell has a valid count, and lies between c's minimum and maximum.
func (c column) fits(cell cell) bool {
	return ascending(0, cell.count, maxCount) && ascending(0, c.min, cell.latency, c.max, maxCount)
}

func ascending(values ...int64) bool { return slices.IsSorted(values) }

// addSamples adds count samples with a latency of nanoseconds to h, and returns h. The latency must be at least as high as any
// already in h. Several cells may share a bucket.
func addSamples(h jitter.Histogram, nanoseconds, count int64) jitter.Histogram {
	low := jitter.Nanos(bucket.FineFloor(nanoseconds))
	last := len(h) - 1
	if last >= 0 && h[last].Low == low {
		h[last].Count += count
		return h
	}
	return append(h, jitter.Bucket{Low: low, Count: count})
}

// checkSummary returns an error if c's minimum, average and maximum contradict each other or the cells.
func (c column) checkSummary() error {
	averageFits := c.average >= 0 && c.average <= float64(c.max)
	if !averageFits || !ascending(0, c.overflows, maxCount) || !ascending(0, c.min, c.max, maxCount) {
		return errors.New("its count, minimum, average and maximum do not fit together")
	}
	if c.overflows > 0 || c.wideCells { // with overflows, the cells are only a part of the samples
		return nil
	}
	if len(c.cells) == 0 || c.cells[0].latency != c.min || c.cells[len(c.cells)-1].latency != c.max {
		return fmt.Errorf("rows are missing: the histogram does not reach from the minimum of %d to the maximum of %d", c.min, c.max)
	}
	var sum, count float64
	for _, cell := range c.cells {
		sum += float64(cell.latency) * float64(cell.count)
		count += float64(cell.count)
	}
	const rounding = 1 // in the tool's unit; the histogram's footer rounds the average down
	if math.Abs(sum/count-c.average) > rounding {
		return fmt.Errorf("rows are missing: the histogram does not have the average of %v", c.average)
	}
	return nil
}
