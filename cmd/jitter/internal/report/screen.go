package report

import (
	"io"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// screenLines is the number of lines that the short report may use for up to two threads. Each further thread adds a line.
const screenLines = 30

// Text writes the short report, without control characters. To fit one screen, it lists fewer culprits if needed. It never leaves
// out anything that affects the verdict, even if the report is then longer than a screen.
func Text(w io.Writer, r *jitter.Result) error {
	maxLines := screenLines + max(len(r.Threads)-2, 0)
	spikes := worstSpikes(r)
	p := shortReport(r, spikes, maxListed)
	for maxCulprits := maxListed - 1; maxCulprits > 0 && p.Lines() > maxLines; maxCulprits-- {
		p = shortReport(r, spikes, maxCulprits)
	}
	if p.Lines() < maxLines {
		p.Line("--verbose adds the worst spikes, the settings and the counters.")
	}
	return p.Print(w)
}

// shortReport returns the page that [Text] prints, with at most maxCulprits culprits.
func shortReport(r *jitter.Result, spikes []threadSpike, maxCulprits int) *term.Page {
	p := &term.Page{ClipWords: true}
	addVerdict(p, r)
	p.Line("")
	p.Wrap("", "%s", title(r))
	addThreadTable(p, mainRows(r, withoutBlank(r, styleOf(r).screenColumns(r))))
	addThreadTable(p, styleOf(r).workRows(r))
	addVerticalBars(p, r, mainDistribution(r))
	addRanking(p, r, maxCulprits)
	p.Facts(slices.Concat(conclusions(r, spikes, maxCulprits), unusualFacts(r), labelled("Note", remarks(r))))
	return p
}

// addThreadTable adds a table with a row for each thread, unless it has only a heading.
func addThreadTable(p *term.Page, rows [][]string) {
	if len(rows) == 1 {
		return
	}
	for _, row := range rows {
		row[0] = term.Clip(row[0], term.Width/2)
	}
	p.FoldedTable(rows)
	p.Line("")
}
