package plot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/takt/takt/jitter"
)

// A Series is the data of one thread or one run in a chart.
type Series struct {
	Name   string
	Thread *jitter.Thread // nil unless the series shows a single thread
	Shape  Shape          // the data for a histogram or a percentile chart
	Line   []Point        // the data for a chart over time, in nanoseconds; Y is NaN where the value is unknown

	class string // the CSS class in page.html that gives the series its colour
}

// colours is the number of colours that page.html defines.
const colours = 8

// These can be used in place of a palette index. Hollow is an outline with no fill.
const (
	Hollow = -1
	Grey   = -2
)

// colourClass returns the CSS class in page.html for colour: a palette index, Hollow or Grey.
func colourClass(colour int) string {
	switch colour {
	case Hollow:
		return "open"
	case Grey:
		return "rest"
	}
	return fmt.Sprint("c", colour)
}

// assignColours gives each series a colour and a place in the legend, and returns the series in the order to draw. If there are
// more series than colours, only the few with the highest maxima get a colour, and the others are grey.
func (c *Chart) assignColours(all []Series) []Series {
	all = slices.Clone(all)
	coloured := len(all)
	if coloured > colours {
		coloured = colours / 2
		slices.SortStableFunc(all, func(a, b Series) int { return cmp.Compare(b.Shape.maximum(), a.Shape.maximum()) })
	}
	for i := range all {
		s := &all[i]
		s.class = "rest"
		if i < coloured {
			s.class = colourClass(i)
			c.Legend = append(c.Legend, legendEntry{s.class, s.Name})
		}
	}
	if coloured < len(all) {
		c.Legend = append(c.Legend, legendEntry{"rest", fmt.Sprintf("the %d others", len(all)-coloured)})
	}
	slices.Reverse(all) // the first is drawn last, on top
	return all
}
