package report

import (
	"io"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Verbose writes the whole report for a terminal or a log, without control characters.
// The verdict and the table come first, and the details last.
func Verbose(w io.Writer, r *jitter.Result) error {
	var p term.Page
	addVerdict(&p, r)
	p.Line("")
	p.Wrap("", "%s", title(r))
	p.FoldedTable(mainRows(r, withoutBlank(r, styleOf(r).textColumns(r))))
	p.Line("")
	addBars(&p, r, mainDistribution(r))
	addInterruptions(&p, r)
	addWork(&p, r)
	spikes := worstSpikes(r)
	addSpikes(&p, r, spikes)
	p.Facts(slices.Concat(conclusions(r, spikes, maxListed), otherFigures(r), runConditions(r)))
	return p.Print(w)
}

func addVerdict(p *term.Page, r *jitter.Result) {
	if r.Verdict == jitter.None {
		limit := "max=100us"
		if mainDistribution(r) == "wake" {
			limit = "wake." + limit
		}
		p.Line("Verdict: none, as no limit was given (try --limit " + limit + ").")
	}
	p.Verdict(r.Verdict, findings(r))
	addScope(p, r)
}

// addScope adds lines to p on what the verdict covers: the CPUs and, for a watch, the threads.
func addScope(p *term.Page, r *jitter.Result) {
	if r.Program != nil {
		p.Wrap(judgedLabel, "%s", judgedThreads(r))
	}
	p.Wrap(coverageLabel, "%s", coverage(r))
}

// scope returns the text of [addScope] as one line.
func scope(r *jitter.Result) string {
	if r.Program != nil {
		return "Judged: " + judgedThreads(r) + ". CPUs: " + coverage(r)
	}
	return "CPUs: " + coverage(r)
}

// addWork adds the work times, the hardware counters and a histogram of the work times to p, if the run did work.
func addWork(p *term.Page, r *jitter.Result) {
	work := styleOf(r).workRows(r)
	if len(work) == 1 { // only the heading
		return
	}
	p.FoldedTable(work)
	p.Line("")
	events := eventRows(r)
	if len(events) > 1 {
		p.FoldedTable(events)
		p.Line("")
	}
	addBars(p, r, "work")
}
