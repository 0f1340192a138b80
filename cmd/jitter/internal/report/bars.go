package report

import (
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

const (
	maxBars  = 16 // enough for a shape, with the verdict and the table still on the screen
	barWidth = 48 // columns, which leaves room in 80 for an edge and a count
)

// addBars draws the named distribution with a line for each bin.
func addBars(p *term.Page, r *jitter.Result, distribution string) {
	h := histogramOf(r, distribution, maxBars)
	if h == nil {
		return
	}
	rows := [][]string{{heading(r, distribution), "count, on a log scale"}}
	for i, n := range h.counts {
		bar := strings.Repeat("█", h.length(i, barWidth))
		rows = append(rows, []string{"≤ " + h.edges[i].String(), strings.TrimSpace(bar + " " + jitter.Count(n).String())})
		for _, l := range h.limitsAfter(i) {
			rows = append(rows, []string{"limit", strings.Repeat("╌", barWidth) + " " + l.String()})
		}
	}
	h.draw(p, 2, rows)
}

// addVerticalBars draws the named distribution in four lines, with as many bins side by side as fit.
func addVerticalBars(p *term.Page, r *jitter.Result, distribution string) {
	const minBins, maxBins = 3, 10
	for bins := maxBins; bins >= minBins; bins-- {
		h := histogramOf(r, distribution, bins)
		if h == nil {
			return
		}
		rows := verticalBarRows(h, heading(r, distribution))
		if term.TableWidth(rows) <= term.Width {
			h.draw(p, 1, rows)
			return
		}
	}
	addBars(p, r, distribution) // there are too many limits
}

// verticalBarRows returns two rows of bars, a row of edges and a row of counts.
func verticalBarRows(h *histogram, heading string) [][]string {
	const steps = 8 // of height, in one row
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	rows := [][]string{{""}, {"log scale"}, {heading + " ≤"}, {"count"}}
	addColumn := func(cells ...string) {
		for i, cell := range cells {
			rows[i] = append(rows[i], cell)
		}
	}
	for i, n := range h.counts {
		edge := h.edges[i].String()
		count := jitter.Count(n).String()
		width := max(term.Columns(edge), term.Columns(count))
		height := h.length(i, 2*steps)
		upper := strings.Repeat(string(blocks[max(height-steps, 0)]), width)
		lower := strings.Repeat(string(blocks[min(height, steps)]), width)
		addColumn(upper, lower, edge, count)
		if len(h.limitsAfter(i)) > 0 {
			rows[0][0] = "╎ limit"
			addColumn("╎", "╎", "╎", "╎")
		}
	}
	return rows
}
