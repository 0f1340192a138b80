package report

import (
	"io"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// screenLines is the room for a report on two threads. Each further thread adds its row.
const screenLines = 30

// Text writes the report that fits a screen, without control characters. To fit, it lists fewer culprits.
// It leaves out nothing that bears on the verdict, even if that takes more room.
func Text(w io.Writer, r *jitter.Result) error {
	room := screenLines + max(len(r.Threads)-2, 0)
	spikes := worstSpikes(r)
	p := screen(r, spikes, maxListed)
	for maxCulprits := maxListed - 1; maxCulprits > 0 && p.Lines() > room; maxCulprits-- {
		p = screen(r, spikes, maxCulprits)
	}
	if p.Lines() < room {
		p.Line("--verbose adds the worst spikes, the settings and the counters.")
	}
	return p.Print(w)
}

// screen lays the report out, with at most maxCulprits culprits.
func screen(r *jitter.Result, spikes []threadSpike, maxCulprits int) *term.Page {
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
