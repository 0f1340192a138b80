package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Text writes the report for a terminal or a log, without control characters.
func Text(w io.Writer, r *jitter.Result) error {
	var p term.Page
	addHeading(&p, r)
	for _, note := range remarks(r) {
		p.Wrap("- ", "%s", note)
	}
	p.Line("")
	p.Table(1, latencyRows(r))
	p.Line("")
	addBars(&p, r, mainDistribution(r))
	p.Line("")
	if rows := workRows(r); len(rows) > 1 {
		p.Table(1, rows)
		p.Line("")
		if rows := eventRows(r); len(rows) > 1 {
			p.Table(1, rows)
			p.Line("")
		}
		addBars(&p, r, "work")
		p.Line("")
	}
	addSpikes(&p, r)
	if s := summary(r); s != "" {
		p.Wrap("", "%s", s)
	}
	p.Wrap("", "%s", rarity(r))
	if r.Verdict == jitter.None {
		p.Line("Verdict: none, as no limit was given (try --limit " + strings.TrimPrefix(mainDistribution(r)+".max", "latency.") + "=100us).")
	}
	addVerdict(&p, r.Verdict, findings(r))
	return p.Print(w)
}

func addHeading(p *term.Page, r *jitter.Result) {
	p.Wrap("", "%s", title(r))
	if s := obtained(r); s != "" {
		p.Wrap("Got: ", "%s", s)
	}
	if len(r.Labels) > 0 {
		p.Wrap("Labels: ", "%s", labels(r))
	}
}

// mainDistribution is latency, except in what comes from cyclictest.
func mainDistribution(r *jitter.Result) string {
	if len(r.Threads) > 0 && r.Threads[0].Latency.Count == jitter.Unknown {
		return "wake"
	}
	return "latency"
}

func latencyRows(r *jitter.Result) [][]string {
	rows := [][]string{{mainDistribution(r), "cycles", "missed", "", "p50", "p99", "p99.9", "max", "drift"}}
	for i := range r.Threads {
		t := &r.Threads[i]
		d := t.Distribution(rows[0][0])
		rows = append(rows, []string{
			t.Name, figure(t.Cycles), figure(t.Missed), MissedShare(t), figure(d.P50), figure(d.P99), figure(d.P999), figure(d.Max), figure(t.Drift),
		})
	}
	return rows
}

func workRows(r *jitter.Result) [][]string {
	rows := [][]string{{"work", "p50", "p99", "max", "finish max", "overruns", "wall", "user", "system"}}
	for _, t := range r.Threads {
		if t.Work == nil || t.Finish == nil {
			continue
		}
		row := []string{t.Name, figure(t.Work.P50), figure(t.Work.P99), figure(t.Work.Max), figure(t.Finish.Max), figure(t.Overruns)}
		if t.Usage != nil {
			row = append(row, figure(t.Usage.Wall), figure(t.Usage.User), figure(t.Usage.System))
		}
		rows = append(rows, row)
	}
	return rows
}

// summary gives the figures that have no column: wake, and the cost in CPU.
func summary(r *jitter.Result) string {
	var parts []string
	var p50, p99, worst jitter.Nanos
	for _, t := range r.Threads {
		if t.Wake.Count > 0 {
			p50, p99, worst = max(p50, t.Wake.P50), max(p99, t.Wake.P99), max(worst, t.Wake.Max)
		}
	}
	if worst > 0 && mainDistribution(r) != "wake" {
		parts = append(parts, fmt.Sprintf("Worst wake: p50 %v, p99 %v, max %v.", p50, p99, worst))
	}
	if r.CPUTime != jitter.Unknown && r.Duration > 0 && r.Duration != jitter.Unknown {
		parts = append(parts, fmt.Sprintf("Used %s of a CPU.", Percent(float64(r.CPUTime), float64(r.Duration))))
	}
	return strings.TrimSpace(strings.Join(append(parts, counterSummary(r)), " "))
}

func addVerdict(p *term.Page, v jitter.Verdict, reasons []finding) {
	if v != jitter.None {
		p.Line("Verdict: " + strings.ToUpper(string(v)))
	}
	labels := map[jitter.Verdict]string{jitter.Pass: "  ok    ", jitter.Fail: "  FAIL  ", jitter.Incomplete: "  ?     "}
	for _, f := range reasons {
		p.Wrap(labels[f.Verdict], "%s", f.Text)
	}
}
