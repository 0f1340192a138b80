package report

import (
	"io"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Text writes the report for a terminal or a log, without control characters.
func Text(w io.Writer, r *jitter.Result) error {
	var p term.Page
	addHeading(&p, r)
	p.Line("")
	p.Table(1, latencyRows(r))
	p.Line("")
	addBars(&p, r, mainDistribution(r))
	p.Line("")
	addInterruptions(&p, r)
	addWork(&p, r)
	addSpikes(&p, r)
	others := summary(r)
	if others != "" {
		p.Wrap("", "%s", others)
	}
	p.Wrap("", "%s", rarity(r))
	if r.Verdict == jitter.None {
		limit := "max=100us"
		if mainDistribution(r) == "wake" {
			limit = "wake." + limit
		}
		p.Line("Verdict: none, as no limit was given (try --limit " + limit + ").")
	}
	p.Verdict(r.Verdict, findings(r))
	return p.Print(w)
}

func addHeading(p *term.Page, r *jitter.Result) {
	p.Wrap("", "%s", title(r))
	settings := obtained(r)
	if settings != "" {
		p.Wrap("Got: ", "%s", settings)
	}
	if len(r.Labels) > 0 {
		p.Wrap("Labels: ", "%s", labels(r))
	}
	for _, note := range remarks(r) {
		p.Wrap("- ", "%s", note)
	}
}

func addWork(p *term.Page, r *jitter.Result) {
	work := workRows(r)
	if len(work) == 1 { // only the heading
		return
	}
	p.Table(1, work)
	p.Line("")
	events := eventRows(r)
	if len(events) > 1 {
		p.Table(1, events)
		p.Line("")
	}
	addBars(p, r, "work")
	p.Line("")
}
