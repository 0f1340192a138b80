package plot

import (
	"fmt"
	"math"
	"strings"

	"github.com/takt/takt/jitter"
)

// A Chart is one plot, in the form that the template page.html draws. Positions are relative to the plotting area, so that the
// chart stretches to any width while its text keeps its size.
type Chart struct {
	Title, Note string
	X, Y        axis
	Paths       []path
	Marks       []mark
	Rules       []rule
	Legend      []legendEntry
}

// viewBox is the width and height of the area that paths are drawn in, as page.html declares it.
const viewBox = 1000

// A path is a line through a chart's data. D is its SVG path data, Class its CSS class, and Title its tooltip.
type path struct{ D, Class, Title string }

// A mark is a dot. X and Y are SVG percentages from the top left, Class is its CSS class, and Title its tooltip.
type mark struct{ X, Y, Class, Title string }

// A rule is a straight line across the chart that marks a limit.
type rule struct {
	Vertical bool
	At       string // the distance from the left if Vertical, or else from the top, as an SVG percentage
	Label    string

	// The other fields are only for a vertical rule.
	Anchor string // the label's SVG text-anchor: "start" puts it right of the line, and "end" left
	Drop   string // the label's distance from the top, in em; it differs between rules so that labels do not overlap
	Top    string // the distance from the top at which the line starts, in em
}

type legendEntry struct{ Class, Label string }

// addLine adds a line through the points. A point whose Y is NaN leaves a gap.
func (c *Chart) addLine(points []Point, class, title string) {
	var d strings.Builder
	penDown := false
	for _, p := range points {
		if math.IsNaN(p.Y) {
			penDown = false
			continue
		}
		x := math.Round(viewBox * c.X.fraction(p.X))
		y := math.Round(viewBox - viewBox*c.Y.fraction(p.Y))
		if !penDown {
			fmt.Fprintf(&d, "M%g %gh0L", x, y) // h0 makes a lone point show as a dot
		}
		fmt.Fprintf(&d, "%g %g ", x, y)
		penDown = true
	}
	if d.Len() > 0 {
		c.Paths = append(c.Paths, path{d.String(), class, title})
	}
}

// addBars adds the outline of a histogram, with its counts multiplied by scale.
func (c *Chart) addBars(bins []Bin, scale float64, class, title string) {
	var points []Point
	for i, b := range bins {
		if i == 0 || bins[i-1].To < b.From {
			points = append(points, Point{X: b.From})
		}
		points = append(points, Point{b.From, b.Count * scale}, Point{b.To, b.Count * scale})
		if i == len(bins)-1 || bins[i+1].From > b.To {
			points = append(points, Point{X: b.To})
		}
	}
	c.addLine(points, class, title)
}

func (c *Chart) addMark(at Point, class, title string) {
	c.Marks = append(c.Marks, mark{percentage(c.X.fraction(at.X)), percentage(1 - c.Y.fraction(at.Y)), class, title})
}

// addXLimits draws a vertical line at each limit that lies within the chart.
// The labels step down from left to right, and each line starts at its own label, so that no line crosses another line's label.
func (c *Chart) addXLimits(limits []jitter.Limit) {
	const maxFractionForRightLabel = 0.7 // further right, a label fits only on the left of its line
	const lineHeight = 1.3               // em
	for _, l := range sortedByBound(limits) {
		if !c.X.covers(bound(l)) {
			continue
		}
		fraction := c.X.fraction(bound(l))
		top := lineHeight * float64(len(c.Rules))
		r := rule{Vertical: true, At: percentage(fraction), Label: l.String(), Anchor: "start", Drop: fmt.Sprintf("%.1fem", top+1)}
		r.Top = fmt.Sprintf("%.1fem", top)
		if fraction > maxFractionForRightLabel {
			r.Anchor = "end"
		}
		c.Rules = append(c.Rules, r)
	}
}

// addYLimits draws a horizontal line at each limit on the maximum that lies within the chart. Lines that lie close share a label.
func (c *Chart) addYLimits(limits []jitter.Limit) {
	const labelHeight = 0.1 // as a fraction of the chart's height
	labelled := -1          // the index in c.Rules of the last rule that has a label
	var labelAt float64
	for _, l := range sortedByBound(onMaximum(limits)) {
		if !c.Y.covers(bound(l)) {
			continue
		}
		fraction := c.Y.fraction(bound(l))
		r := rule{At: percentage(1 - fraction)}
		if labelled >= 0 && fraction-labelAt < labelHeight {
			c.Rules[labelled].Label += ", " + l.String()
		} else {
			r.Label = l.String()
			labelled = len(c.Rules)
			labelAt = fraction
		}
		c.Rules = append(c.Rules, r)
	}
}
