package plot

import (
	"slices"

	"github.com/takt/takt/jitter"
)

// A Timeline is the data of a chart over time.
type Timeline struct {
	Series []Series
	End    float64 // the duration of the run, in nanoseconds
	Lo, Hi float64 // the minimum and maximum of the plotted values, in nanoseconds
}

// A Dot marks an event, such as a spike, in a chart over time.
type Dot struct {
	At     Point
	Colour int    // a palette index from 0 to 7, or Hollow or Grey
	Kind   string // the dot's name in the legend
	Title  string // the tooltip
}

// Maxima returns a chart of t on a logarithmic scale, with dots, and with a line for each of limits that is on the maximum. Later
// dots cover earlier ones.
func (t *Timeline) Maxima(limits []jitter.Limit, dots []Dot) *Chart {
	lo, hi := widenToLimits(t.Lo, t.Hi, onMaximum(limits))
	c := t.chart(logAxis(lo, hi, maxVerticalTicks, nanosLabel))
	c.addYLimits(limits)
	for _, dot := range dots {
		entry := legendEntry{colourClass(dot.Colour) + " dot", dot.Kind}
		c.addMark(dot.At, entry.Class, dot.Title)
		if !slices.Contains(c.Legend, entry) {
			c.Legend = append(c.Legend, entry)
		}
	}
	return c
}

// AroundZero returns a chart of t on a linear scale that includes zero.
func (t *Timeline) AroundZero() *Chart {
	const minMargin = 100 // nanoseconds, so that the noise of reading the clock looks flat
	margin := max((t.Hi-t.Lo)/10, minMargin)
	return t.chart(nanosAxis(min(t.Lo, 0)-margin, max(t.Hi, 0)+margin))
}

func (t *Timeline) chart(y axis) *Chart {
	c := &Chart{X: linearAxis(0, t.End, timeSteps(), timeLabel), Y: y}
	for _, s := range c.assignColours(t.Series) {
		c.addLine(s.Line, s.class+" thin", s.Name)
	}
	return c
}
