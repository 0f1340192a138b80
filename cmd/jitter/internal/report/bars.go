package report

import (
	"math"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

const (
	mostBars = 7
	barWidth = 48
)

// edges returns round upper edges that cover lo to hi in at most n bins.
func edges(lo, hi jitter.Nanos, n int) (out []jitter.Nanos) {
	for _, steps := range [][]jitter.Nanos{{1, 2, 5}, {1, 3}, {1}} {
		out = nil
		for decade := jitter.Nanos(10); len(out) == 0 || out[len(out)-1] <= hi; decade *= 10 {
			for _, step := range steps {
				if edge := decade * step; edge > lo && (len(out) == 0 || out[len(out)-1] <= hi) {
					out = append(out, edge)
				}
			}
		}
		if len(out) <= n {
			return out
		}
	}
	return out[len(out)-n:] // the first bin takes in all below it
}

// evenEdges divides lo to bulk evenly, finely enough to part two speeds of the same
// work, and adds one bin for what lies beyond, up to hi.
func evenEdges(lo, bulk, hi jitter.Nanos) (out []jitter.Nanos) {
	step := edges(max((bulk-lo)/12, lo/100), max((bulk-lo)/12, lo/100), 1)[0]
	for edge := lo / step * step; edge <= bulk; edge += step {
		out = append(out, edge+step)
	}
	if out[len(out)-1] <= hi {
		out = append(out, edges(hi, hi, 1)...)
	}
	return out
}

// least returns the minimum or, if that is unknown, a figure that is no higher.
func least(d *jitter.Distribution) jitter.Nanos {
	if d.Min == jitter.Unknown {
		return 0
	}
	return d.Min
}

// bars draws the named distribution of all threads together.
func addBars(p *term.Page, r *jitter.Result, name string) {
	var all []jitter.Bucket
	lo, bulk, hi := jitter.Nanos(jitter.Unknown), jitter.Nanos(0), jitter.Nanos(0)
	for i := range r.Threads {
		if d := r.Threads[i].Distribution(name); d != nil && d.Max != jitter.Unknown {
			for _, b := range d.Histogram {
				all = append(all, jitter.Bucket{Low: min(b.High(), d.Max), Count: b.Count})
			}
			if d.Overflows > 0 && len(d.Histogram) > 0 { // at the most that they can be
				all = append(all, jitter.Bucket{Low: d.Max, Count: int64(d.Overflows)})
			}
			lo, bulk, hi = min(lo, least(d)), max(bulk, min(d.P90, d.Max)), max(hi, d.Max)
		}
	}
	if len(all) == 0 {
		return
	}
	tops := edges(lo, hi, mostBars)
	if name == "work" {
		tops = evenEdges(lo, min(max(bulk+bulk/4, 2*lo), hi), hi)
	}
	counts := make([]int64, len(tops))
	for _, b := range all {
		i, _ := slices.BinarySearch(tops, b.Low+1)
		counts[min(i, len(tops)-1)] += b.Count
	}
	scale := barWidth / math.Log1p(float64(slices.Max(counts)))
	rows := [][]string{{name, "count, on a log scale"}}
	for i, n := range counts {
		bar := strings.Repeat("█", min(int(math.Ceil(math.Log1p(float64(n))*scale)), barWidth))
		rows = append(rows, []string{"< " + tops[i].String(), strings.TrimSpace(bar + " " + jitter.Count(n).String())})
	}
	p.Table(2, rows)
}
