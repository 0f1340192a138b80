package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/plot"
)

// A chart is a plot for the page's template. Positions are percentages of the
// plotting area, so that it stretches to any width while its text keeps its size.
type chart struct {
	Title, Note string
	X, Y        axis
	Paths       []path
	Marks       []mark
	Rules       []rule
	Legend      []key
}

type path struct{ D, Class, Title string }

type mark struct {
	X, Y         string
	Class, Title string
}

// A rule is a limit, drawn across the chart.
type rule struct {
	Upright      bool
	At, Label    string
	Anchor, Drop string
}

type key struct{ Class, Label string }

// A tick lies At from the left of a level axis, and Down from the top of an upright one.
type tick struct{ At, Down, Label, Class string }

// An axis maps values from lo to hi.
type axis struct {
	Ticks  []tick
	lo, hi float64
	log    bool
}

// share returns how far along the axis v lies, from 0 to 1.
func (a axis) share(v float64) float64 {
	if a.log {
		return min(math.Log(max(v, a.lo)/a.lo)/math.Log(a.hi/a.lo), 1)
	}
	return min(max((v-a.lo)/(a.hi-a.lo), 0), 1)
}

func (a axis) covers(v float64) bool { return a.lo <= v && v <= a.hi }

func percentage(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// label puts ticks at values. On a narrow screen every other one is left out if there are many.
func (a *axis) label(values []float64, name func(float64) string) {
	for i, v := range values {
		t := tick{At: percentage(a.share(v)), Down: percentage(1 - a.share(v)), Label: name(v)}
		if len(values) > 4 && i%2 == 1 {
			t.Class = "minor"
		}
		a.Ticks = append(a.Ticks, t)
	}
}

// logAxis covers lo to hi with at most so many ticks.
func logAxis(lo, hi float64, most int, name func(float64) string) axis {
	lo = max(lo, 0.5)
	a := axis{lo: lo / 1.25, hi: max(hi, 2*lo) * 1.25, log: true}
	var values []float64
	for _, grid := range []struct {
		steps  []float64
		factor float64
	}{{[]float64{1, 2, 5}, 10}, {[]float64{1}, 10}, {[]float64{1}, 100}, {[]float64{1}, 1e3}, {[]float64{1}, 1e6}} {
		values = nil
		for decade := 1.0; decade <= a.hi; decade *= grid.factor {
			for _, step := range grid.steps {
				if a.covers(decade * step) {
					values = append(values, decade*step)
				}
			}
		}
		if len(values) <= most {
			break
		}
	}
	a.label(values, name)
	return a
}

// roundSteps are 1, 2, 5, 10 and so on; timeSteps go on through minutes, hours and days.
func roundSteps(upTo float64) (steps []float64) {
	for decade := 1.0; decade <= upTo; decade *= 10 {
		steps = append(steps, decade, 2*decade, 5*decade)
	}
	return steps
}

func timeSteps() []float64 {
	steps := roundSteps(1e9)
	for _, seconds := range []float64{10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 3 * 3600, 6 * 3600, 12 * 3600} {
		steps = append(steps, seconds*1e9)
	}
	for _, days := range roundSteps(1e4) {
		steps = append(steps, days*86400e9)
	}
	return steps
}

// linearAxis covers lo to hi with ticks at the first of the steps that gives at most seven.
func linearAxis(lo, hi float64, steps []float64, name func(float64) string) axis {
	a := axis{lo: lo, hi: max(hi, lo+1, lo*1.001)}
	for _, step := range steps {
		if (a.hi-a.lo)/step < 7 {
			var values []float64
			for i := math.Ceil(lo / step); i*step <= a.hi; i++ {
				values = append(values, i*step)
			}
			a.label(values, name)
			break
		}
	}
	return a
}

// line adds a line through the points. One whose Y is NaN leaves a gap.
func (c *chart) line(points []plot.Point, class, title string) {
	var d strings.Builder
	pen := false
	for _, p := range points {
		if math.IsNaN(p.Y) {
			pen = false
			continue
		}
		x, y := math.Round(1000*c.X.share(p.X)), math.Round(1000-1000*c.Y.share(p.Y))
		if !pen {
			fmt.Fprintf(&d, "M%g %gh0L", x, y) // so that a lone point shows as a dot
		}
		fmt.Fprintf(&d, "%g %g ", x, y)
		pen = true
	}
	if d.Len() > 0 {
		c.Paths = append(c.Paths, path{d.String(), class, title})
	}
}

// bars adds the outline of a histogram, with its counts multiplied by scale.
func (c *chart) bars(bins []plot.Bin, scale float64, class, title string) {
	var points []plot.Point
	for i, b := range bins {
		if i == 0 || bins[i-1].To < b.From {
			points = append(points, plot.Point{X: b.From})
		}
		points = append(points, plot.Point{X: b.From, Y: b.Count * scale}, plot.Point{X: b.To, Y: b.Count * scale})
		if i == len(bins)-1 || bins[i+1].From > b.To {
			points = append(points, plot.Point{X: b.To})
		}
	}
	c.line(points, class, title)
}

func (c *chart) mark(x, y float64, class, title string) {
	c.Marks = append(c.Marks, mark{percentage(c.X.share(x)), percentage(1 - c.Y.share(y)), class, title})
}

// rule draws a limit, if it lies within the chart.
func (c *chart) rule(upright bool, v float64, label string) {
	r := rule{Upright: upright, Label: label, Anchor: "start", Drop: fmt.Sprint(1+len(c.Rules), "em")}
	switch {
	case upright && c.X.covers(v):
		if r.At = percentage(c.X.share(v)); c.X.share(v) > 0.7 {
			r.Anchor = "end"
		}
	case !upright && c.Y.covers(v):
		r.At = percentage(1 - c.Y.share(v))
	default:
		return
	}
	c.Rules = append(c.Rules, r)
}
