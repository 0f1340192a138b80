package report

import (
	"math"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

// A histogram is one distribution, merged over the threads and reduced to the few bins that a terminal can show.
type histogram struct {
	edges     []jitter.Nanos // the upper edge of each bin
	counts    []int64        // the number of samples in each bin
	limits    []jitter.Limit // the limits to mark between the bins
	overflows jitter.Count   // the number of samples whose value is unknown, as in a cyclictest histogram that overflowed
}

// histogramOf returns the histogram of the named distribution, or nil if there are no samples. bins is the maximum number of bins,
// to which each limit may add one.
func histogramOf(r *jitter.Result, distribution string, bins int) *histogram {
	hasSamples := false
	var drawn []*jitter.Thread
	var p90, hi jitter.Nanos
	lo := jitter.Nanos(jitter.Unknown)
	scaleStart := lo // the start of the scale, which leaves out the lowest plot.EarlyPercent of the samples
	for i := range r.Threads {
		d := r.Threads[i].Distribution(distribution)
		if d == nil || !d.Max.Known() || r.Threads[i].Helper {
			continue
		}
		drawn = append(drawn, &r.Threads[i])
		hasSamples = hasSamples || len(d.Histogram) > 0
		lo = min(lo, d.Min.OrZero())
		scaleStart = min(scaleStart, d.Percentile(plot.EarlyPercent), d.Max)
		p90 = max(p90, min(d.P90, d.Max))
		hi = max(hi, d.Max)
	}
	if !hasSamples {
		return nil
	}
	edges := roundEdges(scaleStart, hi, bins)
	if distribution == "work" {
		// The bins of equal width reach a little past p90, and far enough to show work at half speed.
		evenUpTo := min(max(p90+p90/4, 2*lo), hi)
		edges = evenEdges(lo, evenUpTo, hi)
	}
	// The bins merge all threads, so only a limit that applies to all of them is marked.
	limits := slices.DeleteFunc(limitsOn(r, distribution), func(l jitter.Limit) bool {
		return slices.ContainsFunc(drawn, func(t *jitter.Thread) bool { return !result.AppliesTo(l, t) })
	})
	edges = withLimits(edges, limits)
	h := &histogram{edges: edges, counts: make([]int64, len(edges)), limits: limits}
	for _, t := range drawn {
		h.add(t.Distribution(distribution))
	}
	return h
}

// add counts each sample of d at the highest value that it can have.
func (h *histogram) add(d *jitter.Distribution) {
	count := func(value jitter.Nanos, samples int64) {
		i, _ := slices.BinarySearch(h.edges, value)
		h.counts[min(i, len(h.edges)-1)] += samples
	}
	for _, b := range d.Histogram {
		high := b.High()
		count(min(high-high%max(d.Unit, 1), d.Max), b.Count)
	}
	if d.Overflows > 0 && len(d.Histogram) > 0 {
		count(d.Max, int64(d.Overflows))
		h.overflows += d.Overflows
	}
}

// barLength returns the length of bin i's bar on a log scale, where the longest bar has the length maxLength.
func (h *histogram) barLength(i, maxLength int) int {
	scale := float64(maxLength) / math.Log1p(float64(slices.Max(h.counts)))
	return min(int(math.Ceil(math.Log1p(float64(h.counts[i]))*scale)), maxLength)
}

// limitsAfter returns the limits that lie between bin i and the next.
func (h *histogram) limitsAfter(i int) (limits []jitter.Limit) {
	isLast := i == len(h.edges)-1
	for _, l := range h.limits {
		if boundOf(l) == h.edges[i] || (isLast && boundOf(l) > h.edges[i]) {
			limits = append(limits, l)
		}
	}
	return limits
}

// addTable adds rows, a drawing of h, to p, with a note on any overflows. leftColumns is as for [term.Page.Table].
func (h *histogram) addTable(p *term.Page, leftColumns int, rows [][]string) {
	p.Table(leftColumns, rows)
	if h.overflows > 0 {
		p.Wrap("", "Samples of unknown size, drawn at their thread's maximum: %v.", h.overflows)
	}
	p.Line("")
}

func boundOf(l jitter.Limit) jitter.Nanos {
	_, bound := l.Bound()
	return jitter.Nanos(bound)
}

// withLimits returns edges with an edge added at each limit below the last edge, so that no bin straddles a limit.
func withLimits(edges []jitter.Nanos, limits []jitter.Limit) []jitter.Nanos {
	last := edges[len(edges)-1]
	for _, l := range limits {
		edges = append(edges, min(boundOf(l), last))
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// edgeSteps lists sets of round bin edges for the decade from 10 to 100, the finest set first.
var edgeSteps = [][]jitter.Nanos{
	{10, 12, 15, 20, 25, 30, 40, 50, 60, 80},
	{10, 15, 20, 30, 50, 70},
	{10, 20, 30, 50},
	{10, 20, 50},
	{10, 30},
	{10},
}

// roundEdges returns round upper edges that cover lo to hi in at most n bins.
func roundEdges(lo, hi jitter.Nanos, n int) (edges []jitter.Nanos) {
	covered := func() bool { return len(edges) > 0 && edges[len(edges)-1] > hi }
	for _, steps := range edgeSteps {
		edges = nil
		for decade := jitter.Nanos(1); !covered(); decade *= 10 {
			for _, step := range steps {
				if decade*step > lo && !covered() {
					edges = append(edges, decade*step)
				}
			}
		}
		if len(edges) <= n {
			return edges
		}
	}
	return edges[len(edges)-n:] // the first bin then also counts all lower samples
}

// roundAbove returns the first of 10, 20, 50, 100 and so on that is above v.
func roundAbove(v jitter.Nanos) jitter.Nanos {
	for decade := jitter.Nanos(10); ; decade *= 10 {
		for _, step := range []jitter.Nanos{1, 2, 5} {
			if decade*step > v {
				return decade * step
			}
		}
	}
}

// evenEdges returns the upper edges of equal bins from lo to evenUpTo, narrow enough to tell apart two speeds of the same work. If
// hi lies beyond those bins, one more bin reaches it.
func evenEdges(lo, evenUpTo, hi jitter.Nanos) (edges []jitter.Nanos) {
	const maxBins = 12
	minWidth := lo / 100 // the histogram itself is precise to 1%
	width := roundAbove(max((evenUpTo-lo)/maxBins, minWidth))
	for edge := lo / width * width; edge <= evenUpTo; edge += width {
		edges = append(edges, edge+width)
	}
	if edges[len(edges)-1] <= hi {
		edges = append(edges, roundAbove(hi))
	}
	return edges
}
