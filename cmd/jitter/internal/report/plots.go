package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// A trace is one thread or run in a plot.
type trace struct {
	name  string
	shape plot.Shape
	class string
	index int // among the threads
}

// colours is how many traces get one of their own. With more, half as many do: the worst.
const colours = 8

// colour sets the traces' classes, and returns them in the order to draw, with a legend.
func colour(traces []trace) (drawn []trace, legend []key) {
	drawn, named := slices.Clone(traces), len(traces)
	if named > colours {
		named = colours / 2
		slices.SortStableFunc(drawn, func(a, b trace) int { return cmp.Compare(peak(b.shape), peak(a.shape)) })
	}
	for i := range drawn {
		if drawn[i].class = "rest"; i < named {
			drawn[i].class = fmt.Sprint("c", i)
			legend = append(legend, key{drawn[i].class, drawn[i].name})
		}
	}
	if named < len(drawn) {
		legend = append(legend, key{"rest", fmt.Sprintf("the %d others", len(drawn)-named)})
	}
	slices.Reverse(drawn)
	return drawn, legend
}

func peak(s plot.Shape) float64 {
	if len(s.Curve) == 0 {
		return 0
	}
	return s.Curve[len(s.Curve)-1].Y
}

func nanosLabel(v float64) string { return jitter.Nanos(math.Round(v)).String() }

func countLabel(v float64) string {
	thousands := min(int(math.Log10(v)+0.01)/3, 4)
	return fmt.Sprintf("%g%s", v/math.Pow(1000, float64(thousands)), []string{"", "k", "M", "G", "T"}[thousands])
}

func ninesLabel(nines float64) string {
	if nines < 3 {
		return []string{"0%", "90%", "99%"}[int(nines)]
	}
	if nines > 5 {
		return fmt.Sprintf("%g nines", nines)
	}
	return "99." + strings.Repeat("9", int(nines)-2) + "%"
}

// limitsOn returns the limits on the named distribution.
func limitsOn(all []jitter.Limit, name string) []jitter.Limit {
	return slices.DeleteFunc(slices.Clone(all), func(l jitter.Limit) bool { of, _ := l.Bound(); return of != name })
}

func bound(l jitter.Limit) float64 {
	_, d := l.Bound()
	return float64(d)
}

// withLimits widens a range to the limits, but not to one so far off that it would crush the rest.
func withLimits(lo, hi float64, limits []jitter.Limit) (float64, float64) {
	from, to := lo, hi
	for _, l := range limits {
		if v := bound(l); v >= lo/100 && v <= hi*100 {
			from, to = min(from, v), max(to, v)
		}
	}
	return from, to
}

// durationAxis covers the traces and the limits.
func durationAxis(traces []trace, limits []jitter.Limit, ticks int) axis {
	lo, hi := math.Inf(1), 1.0
	for _, t := range traces {
		if bins := t.shape.Bins; len(bins) > 0 {
			lo, hi = min(lo, bins[0].From), max(hi, bins[len(bins)-1].To)
		}
	}
	lo, hi = withLimits(min(lo, hi), hi, limits)
	return logAxis(lo, hi, ticks, nanosLabel)
}

func tallest(traces []trace) (most float64) {
	for _, t := range traces {
		for _, b := range t.shape.Bins {
			most = max(most, b.Count)
		}
	}
	return most
}

// histograms returns a chart for each trace, all on the same axes.
func histograms(traces []trace, limits []jitter.Limit) (charts []*chart) {
	ticks := 7
	if len(traces) > colours {
		ticks = 4
	}
	x, y := durationAxis(traces, limits, ticks), logAxis(0.5, tallest(traces), ticks, countLabel)
	for _, t := range traces {
		c := &chart{Title: t.name, Note: "max " + nanosLabel(peak(t.shape)), X: x, Y: y}
		if len(t.shape.Bins) == 0 {
			c.Note = "no samples"
		}
		c.bars(t.shape.Bins, 1, "c0 area", t.name)
		for _, l := range limits {
			c.rule(true, bound(l), l.String())
		}
		charts = append(charts, c)
	}
	return charts
}

func percentileChart(traces []trace, limits []jitter.Limit) *chart {
	nines := 1.0
	for _, t := range traces {
		nines = max(nines, math.Log10(t.shape.Total))
	}
	c := &chart{X: linearAxis(0, nines, []float64{1, 2, 3}, ninesLabel), Y: durationAxis(traces, limits, 9)}
	traces, c.Legend = colour(traces)
	for _, t := range traces {
		c.line(t.shape.Curve, t.class, t.name)
	}
	for _, l := range limits {
		if p := l.Percentile(); p == 100 {
			c.rule(false, bound(l), l.String())
		} else if p > 0 && c.Y.covers(bound(l)) {
			c.mark(2-math.Log10(100-p), bound(l), "limit", l.String())
			c.Legend = append(c.Legend, key{"limit dot", "limit " + l.String()})
		}
	}
	return c
}

// overTime returns a chart with a line for each thread's steps.
func overTime(r *jitter.Result, traces []trace, y func(lo, hi float64) axis, of func(jitter.Timeline) []jitter.Nanos) *chart {
	lo, hi, end := math.Inf(1), math.Inf(-1), 0.0
	lines := make([][]plot.Point, len(r.Threads))
	for i, t := range r.Threads {
		for step, v := range of(t.Timeline) {
			p := plot.Point{X: (float64(step) + 0.5) * float64(t.Timeline.Step), Y: math.NaN()}
			if end = max(end, p.X); v != jitter.Unknown {
				p.Y, lo, hi = float64(v), min(lo, float64(v)), max(hi, float64(v))
			}
			lines[i] = append(lines[i], p)
		}
	}
	if lo > hi {
		return nil
	}
	if r.Duration != jitter.Unknown {
		end = float64(r.Duration)
	}
	c := &chart{X: linearAxis(0, end, timeSteps(), func(v float64) string { return units.Exact(time.Duration(v)) }), Y: y(lo, hi)}
	traces, c.Legend = colour(traces)
	for _, t := range traces {
		c.line(lines[t.index], t.class+" thin", t.name)
	}
	return c
}

// mostMarks is how many spikes are drawn.
const mostMarks = 100

func maximumChart(r *jitter.Result, traces []trace, limits []jitter.Limit, spikes []placedSpike) *chart {
	limits = slices.DeleteFunc(slices.Clone(limits), func(l jitter.Limit) bool { return l.Percentile() != 100 })
	c := overTime(r, traces, func(lo, hi float64) axis {
		lo, hi = withLimits(lo, hi, limits)
		return logAxis(lo, hi, 9, nanosLabel)
	}, func(t jitter.Timeline) []jitter.Nanos { return t.Max })
	if c == nil {
		return nil
	}
	for _, l := range limits {
		c.rule(false, bound(l), l.String())
	}
	causes := []jitter.Cause{jitter.CausePreempted, jitter.CauseThrottled, jitter.CausePageFault, jitter.CauseInterrupts, jitter.CauseSteal, jitter.CauseSMI, jitter.CauseRuntime}
	for _, s := range slices.Backward(spikes[:min(len(spikes), mostMarks)]) {
		k := key{"open dot", "cause " + string(jitter.CauseUnknown)}
		if i := slices.Index(causes, s.Cause); i >= 0 {
			k = key{fmt.Sprintf("c%d dot", colours-1-i), string(s.Cause)}
		}
		if c.mark(float64(s.At), float64(s.Latency), k.Class, fmt.Sprintf("%v on %s: %s", s.Latency, s.Thread, s.Why())); !slices.Contains(c.Legend, k) {
			c.Legend = append(c.Legend, k)
		}
	}
	return c
}

func driftChart(r *jitter.Result, traces []trace) *chart {
	return overTime(r, traces, func(lo, hi float64) axis {
		margin := max((hi-lo)/10, 100)
		return linearAxis(min(lo, 0)-margin, max(hi, 0)+margin, roundSteps(1e18), nanosLabel)
	}, func(t jitter.Timeline) []jitter.Nanos { return t.Drift })
}

// workChart has an even scale, to part two speeds of the same work. Its last bin takes the stragglers.
func workChart(r *jitter.Result, traces []trace, limits []jitter.Limit) *chart {
	const bins = 100
	lo, hi := math.Inf(1), 0.0
	for _, t := range r.Threads {
		if t.Work != nil && len(t.Work.Histogram) > 0 && t.Work.Max != jitter.Unknown {
			lo, hi = min(lo, float64(least(t.Work))), max(hi, float64(min(t.Work.P90, t.Work.Max)))
		}
	}
	if lo > hi {
		return nil
	}
	lo, hi = 0.9*lo, max(1.25*hi, 2*lo, lo+bins)
	width, traces := (hi-lo)/bins, slices.Clone(traces)
	for i, t := range traces {
		even := make([]plot.Bin, bins)
		for j := range even {
			even[j] = plot.Bin{From: lo + float64(j)*width, To: lo + float64(j+1)*width}
		}
		if work := r.Threads[t.index].Work; work != nil {
			for _, b := range work.Histogram {
				even[int(min(max((float64(b.Low)-lo)/width, 0), bins-1))].Count += float64(b.Count)
			}
		}
		traces[i].shape.Bins = even
	}
	c := &chart{X: linearAxis(lo, hi, roundSteps(1e18), nanosLabel), Y: logAxis(0.5, tallest(traces), 7, countLabel)}
	traces, c.Legend = colour(traces)
	for _, t := range traces {
		c.bars(t.shape.Bins, 1, t.class, t.name)
	}
	for _, l := range limits {
		c.rule(true, bound(l), l.String())
	}
	return c
}
