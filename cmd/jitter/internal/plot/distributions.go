package plot

import (
	"fmt"
	"math"

	"github.com/takt/takt/jitter"
)

// Histograms returns a chart for each series, all on the same logarithmic axes.
func Histograms(all []Series, limits []jitter.Limit) (charts []*Chart) {
	tickLimit := maxTicks
	if len(all) > colours { // page.html then makes the charts small
		tickLimit = maxNarrowTicks
	}
	x := durationAxis(all, limits, tickLimit)
	y := countAxis(all, tickLimit)
	for _, s := range all {
		c := &Chart{Title: s.Name, Note: "max " + nanosLabel(s.Shape.maximum()), X: x, Y: y}
		if len(s.Shape.Bins) == 0 {
			c.Note = "no samples"
		}
		c.addBars(s.Shape.binsOn(x), 1, "c0 area", s.Name)
		c.addXLimits(s.ownLimits(limits))
		charts = append(charts, c)
	}
	return charts
}

// Shares returns one chart with the histograms of all series overlaid. It shows each bin as a percentage of its series' samples, so
// that runs of different lengths can be compared.
func Shares(all []Series, limits []jitter.Limit) *Chart {
	// Each series is scaled to the same total: a power of ten, so that the ticks are round percentages.
	total := 1.0
	for _, s := range all {
		total = max(total, s.Shape.Total)
	}
	total = math.Pow(10, math.Ceil(math.Log10(total)))
	label := func(count float64) string { return fmt.Sprintf("%.3g%%", 100*(count/total)) }

	c := &Chart{X: durationAxis(all, limits, maxTicks), Y: logAxis(countAxisMin, total, maxTicks, label)}
	for _, s := range c.assignColours(all) {
		c.addBars(s.Shape.binsOn(c.X), total/s.Shape.Total, s.class, s.Name)
	}
	c.addXLimits(limits)
	return c
}

// LinearHistogram returns one chart with the histograms of all series overlaid, on a linear scale from lo to hi nanoseconds.
func LinearHistogram(all []Series, lo, hi float64, limits []jitter.Limit) *Chart {
	c := &Chart{X: nanosAxis(lo, hi), Y: countAxis(all, maxTicks)}
	for _, s := range c.assignColours(all) {
		c.addBars(s.Shape.Bins, 1, s.class, s.Name)
	}
	c.addXLimits(limits)
	return c
}

// Percentiles returns a chart of duration against percentile, with a curve for each series. A limit on a percentile is drawn as a
// dot, and a limit on the maximum as a line.
func Percentiles(all []Series, limits []jitter.Limit) *Chart {
	nines := 1.0
	for _, s := range all {
		nines = max(nines, math.Log10(s.Shape.Total))
	}
	c := &Chart{
		X: linearAxis(0, nines, []float64{1, 2, 3}, ninesLabel),
		Y: durationAxis(all, limits, maxVerticalTicks),
	}
	for _, s := range c.assignColours(all) {
		c.addLine(s.Shape.Curve, s.class, s.Name)
	}
	c.addYLimits(limits)
	for _, l := range limits {
		p := l.Percentile()
		if p > 0 && p != 100 && c.Y.covers(bound(l)) {
			c.addMark(Point{ninesOf(p), bound(l)}, "limit", l.String())
			c.Legend = append(c.Legend, legendEntry{"limit dot", "limit " + l.String()})
		}
	}
	return c
}

// ninesOf returns the number of nines in percentile: 1 for 90, 2 for 99, and so on.
func ninesOf(percentile float64) float64 { return 2 - math.Log10(100-percentile) }

// EarlyPercent is the percentage of the samples that a scale of durations may leave out at its low end. A few very short durations
// would otherwise take up the space that the tail needs.
const EarlyPercent = 2

// durationAxis returns an axis that covers the limits, and the series' bins except for the lowest EarlyPercent of the samples.
func durationAxis(all []Series, limits []jitter.Limit, tickLimit int) axis {
	lo, hi := math.Inf(1), 1.0
	for _, s := range all {
		bins := s.Shape.Bins
		if len(bins) > 0 {
			lo = min(lo, s.Shape.scaleStart())
			hi = max(hi, bins[len(bins)-1].To)
		}
	}
	lo, hi = widenToLimits(min(lo, hi), hi, limits)
	return logAxis(lo, hi, tickLimit, nanosLabel)
}

// countAxis returns an axis that reaches the tallest bin.
func countAxis(all []Series, tickLimit int) axis {
	var tallest float64
	for _, s := range all {
		for _, b := range s.Shape.Bins {
			tallest = max(tallest, b.Count)
		}
	}
	return logAxis(countAxisMin, tallest, tickLimit, countLabel)
}
