package plot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/takt/takt/jitter"
)

// A Series is one thread or run in a chart.
type Series struct {
	Name   string
	Thread *jitter.Thread // nil unless the series is of one thread
	Shape  Shape
	Line   []Point // for a chart over time: X and Y in nanoseconds, and Y is NaN where nothing is known

	class string // in page.html, which gives the colour
}

// colours is the number of colours that page.html defines.
const colours = 8

// These can be used in place of a colour's number.
const (
	Hollow = -1
	Grey   = -2
)

// colourClass returns the class in page.html that gives a colour.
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
	named := len(all)
	if named > colours {
		named = colours / 2
		slices.SortStableFunc(all, func(a, b Series) int { return cmp.Compare(b.Shape.maximum(), a.Shape.maximum()) })
	}
	for i := range all {
		s := &all[i]
		s.class = "rest"
		if i < named {
			s.class = colourClass(i)
			c.Legend = append(c.Legend, legendEntry{s.class, s.Name})
		}
	}
	if named < len(all) {
		c.Legend = append(c.Legend, legendEntry{"rest", fmt.Sprintf("the %d others", len(all)-named)})
	}
	slices.Reverse(all) // the first is drawn last, on top
	return all
}
