package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/jitter"
)

// These limits on the charts keep the HTML page small enough for a browser. The tables still list every thread.
const (
	maxPlottedThreads = 512
	maxPlottedSpikes  = 100
)

// A plottedThread is a thread, and the chart series for one of its distributions.
type plottedThread struct {
	thread *jitter.Thread
	series plot.Series
}

// plottedThreads returns r's threads in order, each with a series for the named distribution. If there are more than
// maxPlottedThreads, it returns only the threads with the highest maxima.
func plottedThreads(r *jitter.Result, distribution string) []plottedThread {
	threads := make([]plottedThread, len(r.Threads))
	for i := range r.Threads {
		threads[i].thread = &r.Threads[i]
	}
	if len(threads) > maxPlottedThreads {
		maximum := func(t plottedThread) jitter.Nanos {
			d := t.thread.Distribution(distribution)
			if d == nil {
				return 0
			}
			return d.Max
		}
		slices.SortStableFunc(threads, func(a, b plottedThread) int { return cmp.Compare(maximum(b), maximum(a)) })
		threads = threads[:maxPlottedThreads]
	}
	for i, t := range threads {
		threads[i].series.Name = t.thread.Name
		threads[i].series.Thread = t.thread
		d := t.thread.Distribution(distribution)
		if d != nil {
			threads[i].series.Shape = plot.Of(d)
		}
	}
	return threads
}

func seriesOf(threads []plottedThread) (all []plot.Series) {
	for _, t := range threads {
		all = append(all, t.series)
	}
	return all
}

// timelineOf returns a line over time for each of threads. values selects the figure to plot, which has one value for each step of
// a thread's timeline. The result is nil if no value is known.
func timelineOf(r *jitter.Result, threads []plottedThread, values func(jitter.Timeline) []jitter.Nanos) *plot.Timeline {
	all := &plot.Timeline{Series: seriesOf(threads), Lo: math.Inf(1), Hi: math.Inf(-1)}
	lines := map[*jitter.Thread][]plot.Point{}
	for i := range r.Threads {
		t := &r.Threads[i]
		for step, v := range values(t.Timeline) {
			middle := (float64(step) + 0.5) * float64(t.Timeline.Step)
			all.End = max(all.End, middle)
			p := plot.Point{X: middle, Y: math.NaN()}
			if v.Known() {
				p.Y = float64(v)
				all.Lo = min(all.Lo, p.Y)
				all.Hi = max(all.Hi, p.Y)
			}
			lines[t] = append(lines[t], p)
		}
	}
	if all.Lo > all.Hi {
		return nil
	}
	if r.Duration.Known() {
		all.End = float64(r.Duration)
	}
	for i, t := range threads {
		all.Series[i].Line = lines[t.thread]
	}
	return all
}

// maximumChart returns the chart of maximum latency over time, with a dot for each of the worst spikes. It returns nil without
// data.
func maximumChart(r *jitter.Result, threads []plottedThread, limits []jitter.Limit, spikes []threadSpike) *plot.Chart {
	timeline := timelineOf(r, threads, func(t jitter.Timeline) []jitter.Nanos { return t.Max })
	if timeline == nil {
		return nil
	}
	var dots []plot.Dot
	for _, s := range slices.Backward(spikes[:min(len(spikes), maxPlottedSpikes)]) { // the worst is drawn last, on top
		dots = append(dots, spikeDot(s))
	}
	return timeline.Maxima(limits, dots)
}

// causeColours maps a cause to a colour number of package plot. Causes start from the end of the palette, as threads start from its
// beginning.
var causeColours = map[jitter.Cause]int{
	jitter.CausePreempted:  7,
	jitter.CauseThrottled:  6,
	jitter.CausePageFault:  5,
	jitter.CauseInterrupts: 4,
	jitter.CauseTimerLate:  3,
	jitter.CauseKernel:     2,
	jitter.CauseRuntime:    1,
	jitter.CauseStopped:    0,
	jitter.CauseOverrun:    plot.Grey,
	// A result with these two causes has neither timer-late nor kernel, so their colours can be reused.
	jitter.CauseSteal: 3,
	jitter.CauseSMI:   2,
	// A poll sets no timer, so the colour of timer-late is free.
	jitter.CauseHardware: 3,
	// A watch never attributes a spike to Go's runtime, so that colour is free. Slack is a kind of late timer.
	jitter.CauseBlocked:   1,
	jitter.CauseInversion: 1,
	jitter.CauseSlack:     3,
}

func spikeDot(s threadSpike) plot.Dot {
	dot := plot.Dot{
		At:     plot.Point{X: float64(s.At), Y: float64(s.Latency)},
		Colour: plot.Hollow,
		Kind:   "cause " + string(jitter.CauseUnknown),
		Title:  fmt.Sprintf("%v on %s: %s", s.Latency, s.Thread, s.causeText()),
	}
	if colour, ok := causeColours[s.Cause]; ok {
		dot.Colour = colour
		dot.Kind = string(s.Cause)
	}
	return dot
}

func driftChart(r *jitter.Result, threads []plottedThread) *plot.Chart {
	timeline := timelineOf(r, threads, func(t jitter.Timeline) []jitter.Nanos { return t.Drift })
	if timeline == nil {
		return nil
	}
	return timeline.AroundZero()
}

// workBins is enough bins to tell apart two speeds of the same work that differ by a few percent.
const workBins = 100

// workChart returns a histogram of the work time per cycle, on a linear scale. It returns nil if the run did no work.
func workChart(r *jitter.Result, threads []plottedThread, limits []jitter.Limit) *plot.Chart {
	lo, hi := math.Inf(1), 0.0
	for _, t := range r.Threads {
		if t.Work != nil && len(t.Work.Histogram) > 0 && t.Work.Max.Known() {
			lo = min(lo, float64(t.Work.Min.OrZero()))
			hi = max(hi, float64(min(t.Work.P90, t.Work.Max)))
		}
	}
	if lo > hi {
		return nil
	}
	// Leave a margin on each side, room for work at half speed, and at least a nanosecond for each bin.
	hi = max(1.25*hi, 2*lo, lo+workBins)
	lo *= 0.9
	all := seriesOf(threads)
	for i, t := range threads {
		all[i].Shape.Bins = evenBins(t.thread.Work, lo, hi)
	}
	return plot.LinearHistogram(all, lo, hi, limits)
}

// evenBins counts the samples of d, which may be nil, in workBins bins of equal width from lo to hi nanoseconds. The last bin also
// counts the samples above hi.
func evenBins(d *jitter.Distribution, lo, hi float64) []plot.Bin {
	width := (hi - lo) / workBins
	bins := make([]plot.Bin, workBins)
	for i := range bins {
		bins[i] = plot.Bin{From: lo + float64(i)*width, To: lo + float64(i+1)*width}
	}
	if d == nil {
		return bins
	}
	for _, b := range d.Histogram {
		position := (float64(b.Low) - lo) / width
		bins[int(min(max(position, 0), workBins-1))].Count += float64(b.Count)
	}
	return bins
}
