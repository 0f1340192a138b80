package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/jitter"
)

// An oslatRun is what oslat's text and JSON have in common. Its figures are in nanoseconds.
type oslatRun struct {
	cores          []oslatCore
	unit           int64 // the resolution of the figures: 1 µs, or 1 ns if -W was not a whole number of microseconds
	width          int64 // an upper bound on the width of a bucket; 0 if the file does not show the width
	rounding       oslatRounding
	plannedSeconds float64 // the duration that the run was started with; 0 if unknown
}

// An oslatCore is one CPU's figures, converted to nanoseconds but still with oslat's rounding.
type oslatCore struct {
	cpu, min, max int64
	seconds       float64         // how long oslat polled on this CPU
	counts        map[int64]int64 // the number of gaps in each bucket, keyed by the bucket's name: the latency that labels its row
}

// An oslatRounding is how a version of oslat rounds a gap, which is the time between two readings of the CPU's counter. The
// comments below show how each version prints a gap of 10.5 µs.
type oslatRounding int

const (
	roundedUp        oslatRounding = iota // oslat 2.4 and older print 11, and count the gap in bucket 011
	bucketsTooHigh                        // oslat 2.5 and 2.6 print 11, and count the gap in bucket 012
	figuresTruncated                      // oslat 2.7 and newer print 10, and count the gap in bucket 011
)

// roundingOf infers the rounding from version, which has two decimals: 2.6 is "2.60". Linux distributions backport changes without
// changing the version, so roundingOf also looks at the figures: only truncation can give a minimum of 0.
func (o *oslatRun) roundingOf(version string) oslatRounding {
	hasZero := slices.ContainsFunc(o.cores, func(c oslatCore) bool { return c.min == 0 && len(c.counts) > 0 })
	before25 := slices.Contains([]string{"1.90", "1.10", "2.00", "2.1", "2.20", "2.30", "2.40"}, version)
	before27 := before25 || version == "2.50" || version == "2.60"
	unclear := version == "" || version == "2.10" // "2.10" can mean release 2.1 or release 2.10
	switch {
	case hasZero:
		return figuresTruncated
	case before27 && o.unit == int64(nanosecond):
		return bucketsTooHigh
	case before25, (before27 || unclear) && !o.bucketsAboveFigures():
		return roundedUp
	case before27:
		return bucketsTooHigh
	}
	return figuresTruncated
}

// bucketsAboveFigures reports whether the buckets' names are higher than the gaps that they count. The sign of this is that, on
// every core, the bucket named after the core's minimum is empty.
func (o *oslatRun) bucketsAboveFigures() bool {
	return !slices.ContainsFunc(o.cores, func(c oslatCore) bool { return c.counts[c.min] > 0 })
}

// result converts o to a result of the Poll method. The caller sets the verdict.
func (o *oslatRun) result() (*jitter.Result, error) {
	r := newResult("oslat", jitter.Poll)
	r.Notes = []string{"Each figure is the longest gap that oslat's own can stand for, so it may be too high, and the mean is unknown."}
	if o.rounding == figuresTruncated {
		const note = "This version of oslat rounds its maximum down, so %v was added to it."
		r.Notes = append(r.Notes, fmt.Sprintf(note, jitter.Nanos(o.unit)))
	}
	for _, core := range o.cores {
		gaps, err := o.gapsOf(core)
		if err != nil {
			return nil, fmt.Errorf("core %d: %w", core.cpu, err)
		}
		t := newThreadOn(core.cpu, gaps.Count)
		t.Latency = gaps
		r.Threads = append(r.Threads, t)
		r.Duration = min(r.Duration, seconds(core.seconds))
	}
	// A complete run can be a little shorter than planned. oslat times the run with a rough estimate of the counter's frequency (hence
	// minShare), and makes the estimate after the run's time has started (hence startUp, in seconds).
	const minShare, startUp = 0.995, 0.02
	shortest := slices.MinFunc(o.cores, func(a, b oslatCore) int { return cmp.Compare(a.seconds, b.seconds) }).seconds
	switch {
	case o.plannedSeconds == 0:
		r.Notes = append(r.Notes, unknownEndingNote)
	case shortest < o.plannedSeconds*minShare-startUp:
		r.Ending = jitter.Interrupted
		r.Notes = append(r.Notes, fmt.Sprintf("oslat ran for %v of its %v seconds.", shortest, o.plannedSeconds))
	}
	return r, nil
}

// gapsOf returns the distribution of core's gaps. Each gap is counted at the upper edge of its bucket.
func (o *oslatRun) gapsOf(core oslatCore) (jitter.Distribution, error) {
	c := column{min: core.min / o.unit, max: core.max / o.unit, wideCells: true}
	if o.rounding == figuresTruncated && len(core.counts) > 0 {
		c.min++
		c.max++
	}
	c.average = float64(c.min)
	var edge int64
	for _, name := range slices.Sorted(maps.Keys(core.counts)) {
		edge = name / o.unit
		if o.rounding == bucketsTooHigh {
			edge--
		}
		c.cells = append(c.cells, cell{min(edge, c.max), core.counts[name]})
	}
	// With --bias, the only bucket in use may lie above every gap.
	if len(c.cells) > 1 && o.width > 0 && edge-o.width/o.unit >= c.max {
		return unmeasured, errors.New("it has gaps in a bucket above its maximum")
	}
	// If the highest occupied bucket ends below the maximum, that bucket includes the overflows.
	top := len(c.cells) - 1
	if top >= 0 && edge < c.max {
		c.overflows = c.cells[top].count
		c.cells = c.cells[:top]
	}
	if top < 0 && c.max > 0 {
		return unmeasured, errors.New("its buckets are missing")
	}
	gaps, err := c.distribution(jitter.Nanos(o.unit))
	gaps.Mean = unknown
	return gaps, err
}

// checkCPUs adds a doubt (a reason to withhold a pass) to d for each CPU that is in list but has no thread in r. oslat silently
// skips any CPU that it is not allowed to run on.
func checkCPUs(r *jitter.Result, list string, d *doubts) {
	for _, cpu := range unmeasuredCPUs(r, list) {
		d.add("CPU %d is in oslat's list of CPUs, but has no figures.", cpu)
	}
}

// maxBucketWidth returns the largest possible bucket width, given the latencies that name the buckets. That width is the greatest
// common divisor of the differences between names.
func maxBucketWidth(names []int64) (width int64) {
	for _, name := range names {
		width = grid.GCD(width, max(name-names[0], names[0]-name))
	}
	return width
}

// micros converts a figure in microseconds, which may have decimals, to nanoseconds.
func (f *numberParser) micros(text string) int64 { return int64(math.Round(f.decimal(text) * 1000)) }
