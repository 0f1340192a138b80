package plot

import (
	"fmt"
	"math"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// The maximum number of ticks whose labels fit on an axis.
const (
	maxTicks         = 7
	maxVerticalTicks = 9 // on a vertical axis of durations, whose labels are stacked
	maxNarrowTicks   = 4 // in a small chart, or on a phone
)

// countAxisMin is the bottom of a logarithmic axis of counts. It lies below 1 so that a single sample has a height.
const countAxisMin = 0.5

// An axis maps the values from lo to hi to positions in a chart.
type axis struct {
	Ticks  []tick
	lo, hi float64
	log    bool // the scale is logarithmic
}

// A tick is a labelled grid line.
type tick struct {
	At    string // the distance from the left on a horizontal axis, as an SVG percentage
	Down  string // the distance from the top on a vertical axis, as an SVG percentage
	Label string
	Class string // the CSS class: "minor" if a narrow screen hides the label
}

// fraction returns how far along the axis v lies, from 0 to 1.
func (a axis) fraction(v float64) float64 {
	if a.log {
		return min(math.Log(max(v, a.lo)/a.lo)/math.Log(a.hi/a.lo), 1)
	}
	return min(max((v-a.lo)/(a.hi-a.lo), 0), 1)
}

func (a axis) covers(v float64) bool { return a.lo <= v && v <= a.hi }

func percentage(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }

// addTicks adds a tick at each of values, with the text that label returns. If there are many ticks, a narrow screen hides every
// other label.
func (a *axis) addTicks(values []float64, label func(float64) string) {
	for i, v := range values {
		t := tick{At: percentage(a.fraction(v)), Down: percentage(1 - a.fraction(v)), Label: label(v)}
		if len(values) > maxNarrowTicks && i%2 == 1 {
			t.Class = "minor"
		}
		a.Ticks = append(a.Ticks, t)
	}
}

// logGrids are the ways to place ticks on a logarithmic axis, the densest first. A grid has a tick at step × factor^n, for each of
// its steps and n = 0, 1, 2 and so on.
var logGrids = []struct {
	steps  []float64
	factor float64
}{
	{[]float64{1, 2, 5}, 10},
	{[]float64{1}, 10},
	{[]float64{1}, 100},
	{[]float64{1}, 1e3},
	{[]float64{1}, 1e6},
}

// logAxis returns a logarithmic axis from lo to hi, with at most tickLimit ticks.
func logAxis(lo, hi float64, tickLimit int, label func(float64) string) axis {
	const margin = 1.25 // the factor by which each end is extended, so that the data does not touch the frame
	lo = max(lo, countAxisMin)
	a := axis{lo: lo / margin, hi: max(hi, 2*lo) * margin, log: true}
	var values []float64
	for _, grid := range logGrids {
		values = nil
		for power := 1.0; power <= a.hi; power *= grid.factor {
			for _, step := range grid.steps {
				if a.covers(power * step) {
					values = append(values, power*step)
				}
			}
		}
		if len(values) <= tickLimit {
			break
		}
	}
	a.addTicks(values, label)
	return a
}

// linearAxis returns an axis from lo to hi. The distance between its ticks is the first of steps that gives no more than maxTicks.
func linearAxis(lo, hi float64, steps []float64, label func(float64) string) axis {
	// The axis needs a length even if all values are equal, and for large ones lo+1 rounds to lo.
	a := axis{lo: lo, hi: max(hi, lo+1, lo*1.001)}
	for _, step := range steps {
		if (a.hi-a.lo)/step < maxTicks {
			var values []float64
			for i := math.Ceil(lo / step); i*step <= a.hi; i++ {
				values = append(values, i*step)
			}
			a.addTicks(values, label)
			break
		}
	}
	return a
}

// nanosAxis returns a linear axis from lo to hi nanoseconds.
func nanosAxis(lo, hi float64) axis {
	return linearAxis(lo, hi, roundSteps(math.MaxInt64), nanosLabel)
}

// roundSteps returns 1, 2, 5, 10, 20, 50 and so on, for each power of ten up to lastDecade.
func roundSteps(lastDecade float64) (steps []float64) {
	for decade := 1.0; decade <= lastDecade; decade *= 10 {
		steps = append(steps, decade, 2*decade, 5*decade)
	}
	return steps
}

// timeSteps returns the round tick distances for an axis of elapsed time, in nanoseconds.
func timeSteps() []float64 {
	steps := roundSteps(float64(time.Second))
	for _, step := range []time.Duration{
		10 * time.Second, 20 * time.Second, 30 * time.Second,
		time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute,
		time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	} {
		steps = append(steps, float64(step))
	}
	for _, days := range roundSteps(10_000) { // a Duration holds about 100,000 days
		steps = append(steps, days*float64(24*time.Hour))
	}
	return steps
}

func nanosLabel(v float64) string { return jitter.Nanos(math.Round(v)).String() }

func timeLabel(v float64) string { return units.Exact(time.Duration(v)) }

func countLabel(v float64) string {
	suffixes := []string{"", "k", "M", "G", "T"}
	exponent := int(math.Log10(v) + 0.01) // Log10(1000) comes out just below 3
	thousands := min(exponent/3, len(suffixes)-1)
	return fmt.Sprintf("%g%s", v/math.Pow(1000, float64(thousands)), suffixes[thousands])
}

// ninesLabel returns the label of a percentile that is given as a number of nines: 2 is "99%".
func ninesLabel(nines float64) string {
	labels := []string{"0%", "90%", "99%", "99.9%", "99.99%", "99.999%"}
	if int(nines) < len(labels) {
		return labels[int(nines)]
	}
	return fmt.Sprintf("%g nines", nines)
}
