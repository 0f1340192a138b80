package report

import (
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

const (
	maxBars  = 16 // enough to show the distribution's shape, with the verdict and the table still on the screen
	barWidth = 48 // in terminal columns; an 80-column line then has room for the bin's upper edge and count
)

// addBars adds a histogram of the named distribution to p, with a horizontal bar for each bin.
func addBars(p *term.Page, r *jitter.Result, distribution string) {
	h := histogramOf(r, distribution, maxBars)
	if h == nil {
		return
	}
	rows := [][]string{{heading(r, distribution), "count, on a log scale"}}
	for i, n := range h.counts {
		bar := strings.Repeat("█", h.barLength(i, barWidth))
		rows = append(rows, []string{"≤ " + h.edges[i].String(), strings.TrimSpace(bar + " " + jitter.Count(n).String())})
		for _, l := range h.limitsAfter(i) {
			rows = append(rows, []string{"limit", strings.Repeat("╌", barWidth) + " " + l.String()})
		}
	}
	h.addTable(p, 2, rows)
}

// addVerticalBars adds a four-line histogram of the named distribution to p, with as many vertical bars as fit the width.
func addVerticalBars(p *term.Page, r *jitter.Result, distribution string) {
	const minBins, maxBins = 3, 10
	for bins := maxBins; bins >= minBins; bins-- {
		h := histogramOf(r, distribution, bins)
		if h == nil {
			return
		}
		rows := verticalBarRows(h, heading(r, distribution))
		if term.TableWidth(rows) <= term.Width {
			h.addTable(p, 1, rows)
			return
		}
	}
	addBars(p, r, distribution) // the markers of the limits leave no room for even minBins bars
}

// verticalBarRows returns h as a table of four rows: two for the bars, one for the bins' upper edges and one for the counts.
func verticalBarRows(h *histogram, heading string) [][]string {
	const steps = 8 // the number of heights that a block character can have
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
		height := h.barLength(i, 2*steps)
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
