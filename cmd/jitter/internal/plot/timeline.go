package plot

import (
	"slices"

	"github.com/takt/takt/jitter"
)

// A Timeline is what a chart over time shows. Its figures are in nanoseconds.
type Timeline struct {
	Series []Series
	End    float64 // of the run
	Lo, Hi float64 // the range of the values
}

// A Dot marks an event.
type Dot struct {
	At     Point
	Colour int    // from 0 to 7, or Hollow or Grey
	Kind   string // its name in the legend
	Title  string // its tooltip
}

// Maxima draws the lines on a logarithmic scale, with the limits on the maximum. Later dots cover earlier ones.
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

// AroundZero draws the lines on a linear scale that includes zero.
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
