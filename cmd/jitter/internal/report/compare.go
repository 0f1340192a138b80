package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/compare"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// A Compared is a comparison, with what was asked of it.
type Compared struct {
	*compare.Comparison
	Limits []jitter.Limit
	Gated  bool // a regression fails it
}

// Overall returns the verdict on the limits and the regression together.
func (c Compared) Overall() jitter.Verdict {
	if c.Gated {
		return c.Verdict.Worse(c.Regression)
	}
	return c.Verdict
}

func (c Compared) pair() bool { return len(c.Rows) == 2 }

func (c Compared) title() string {
	if c.pair() {
		return fmt.Sprintf("%s against %s, on the worst thread of each", c.Rows[1].Name, c.Rows[0].Name)
	}
	return fmt.Sprintf("%d runs, the worst first, on the worst thread of each", len(c.Rows))
}

func value(v *compare.View, i int) string {
	switch {
	case v == nil || v.Figures[i].Value < 0:
		return "-"
	case i == compare.Missed:
		return Percent(v.Figures[i].Value, 1)
	}
	return nanosLabel(v.Figures[i].Value)
}

func knownNanos(v float64) string {
	if v < 0 {
		return "-"
	}
	return nanosLabel(v)
}

// growth writes a change as a share of what was before.
func growth(before, after float64) string {
	if before <= 0 || after < 0 {
		return "-"
	}
	return fmt.Sprintf("%+.0f%%", 100*(after/before-1))
}

func (c Compared) figureTable() table {
	if c.pair() {
		before, after := c.Rows[0], c.Rows[1]
		rows := [][]string{{c.Basis, before.Name, after.Name, "change", ""}}
		for i, name := range compare.FigureNames {
			row := []string{name, value(before.View, i), value(after.View, i), "-", ""}
			if after.Changes != nil && after.Changes[i] != compare.Unknown {
				row[3] = growth(before.View.Figures[i].Value, after.View.Figures[i].Value)
				row[4] = string(after.Changes[i])
			}
			rows = append(rows, row)
		}
		for _, w := range after.Work {
			rows = append(rows, []string{w.Name, knownNanos(w.Before), knownNanos(w.After), growth(w.Before, w.After), string(w.Change)})
		}
		return table{1, append(rows, []string{"duration", lengthOf(before), lengthOf(after)}, []string{"verdict", string(before.Verdict), string(after.Verdict)})}
	}
	rows := [][]string{slices.Concat([]string{c.Basis, "host"}, compare.FigureNames[:], []string{"duration", "verdict"})}
	for _, r := range c.Rows {
		row := []string{r.Name, cmp.Or(r.Facts["host"], "-")}
		for i := range compare.FigureNames {
			row = append(row, value(r.View, i))
		}
		rows = append(rows, append(row, lengthOf(r), string(r.Verdict)))
	}
	return table{2, rows}
}

func lengthOf(r compare.Row) string {
	if r.Err != nil || r.Duration == jitter.Unknown {
		return "-"
	}
	return length(r.Duration)
}

func (c Compared) differenceRows() [][]string {
	rows := [][]string{{"differs", ""}}
	for _, d := range c.Differences {
		var parts []string
		switch {
		case c.pair():
			parts = []string{cmp.Or(c.Rows[0].Facts[d.Key], "(not set)") + " → " + cmp.Or(c.Rows[1].Facts[d.Key], "(not set)")}
		case d.Key == "host":
			continue
		default:
			for _, g := range d.Groups[:min(len(d.Groups), 4)] {
				names := fmt.Sprint(len(g.Runs), " runs")
				if len(g.Runs) <= 3 {
					names = strings.Join(g.Runs, ", ")
				}
				parts = append(parts, fmt.Sprintf("%s (%s)", g.Value, names))
			}
			if len(d.Groups) > 4 {
				parts = append(parts, fmt.Sprintf("and %d more values", len(d.Groups)-4))
			}
		}
		rows = append(rows, []string{d.Key, strings.Join(parts, "; ")})
	}
	return rows
}

func (c Compared) notes() (notes []string) {
	if len(c.Cautions) > 0 {
		notes = append(notes, "These runs are not comparable: "+strings.Join(c.Cautions, "; ")+".")
	}
	if c.Basis == "wake" {
		notes = append(notes, "Some run has only wake, so that is compared. How much it varies within a run is not recorded, so a difference may be chance.")
	}
	return notes
}

// findings gives the reasons for the verdict, and the files that could not be read.
func (c Compared) findings() (list []finding) {
	counts := map[jitter.Verdict]int{}
	for _, r := range c.Rows {
		switch counts[r.Verdict]++; {
		case r.Err != nil:
			list = append(list, finding{jitter.Incomplete, r.Err.Error()})
		case (len(c.Limits) > 0 && r.Verdict != jitter.Pass) || !r.Complete:
			list = append(list, finding{r.Verdict.Worse(jitter.Incomplete), r.Name + ": " + r.Reason})
		}
		if c.Gated && c.Regression == jitter.Fail && r.Regressed() {
			worse := r.Regressions()
			list = append(list, finding{jitter.Fail, fmt.Sprintf("%s is worse than %s in %s", r.Name, c.Baseline, strings.Join(worse, ", "))})
		}
	}
	if most := 20; len(list) > most {
		list = append(list[:most], finding{list[most].Verdict, fmt.Sprintf("and %d more", len(list)-most)})
	}
	if len(c.Limits) > 0 {
		list = append(list, finding{c.Verdict, fmt.Sprintf("%d of %d runs pass the limits; %d fail, and %d are incomplete or missing", counts[jitter.Pass], len(c.Rows), counts[jitter.Fail], counts[jitter.Incomplete])})
	}
	if text := map[jitter.Verdict]string{jitter.Pass: "no run is worse than " + c.Baseline, jitter.Incomplete: "a regression can be told only between complete, comparable runs whose figures are known"}[c.Regression]; c.Gated && text != "" {
		list = append(list, finding{c.Regression, text})
	}
	return list
}

// Text writes the comparison for a terminal or a log.
func (c Compared) Text(w io.Writer) error {
	var p term.Page
	p.Wrap("", "%s", c.title())
	for _, note := range c.notes() {
		p.Wrap("- ", "%s", note)
	}
	p.Line("")
	figures := c.figureTable()
	p.Table(figures.Left, figures.Rows)
	for i, row := range c.differenceRows()[1:] {
		if i == 0 {
			p.Line("")
			p.Line("What differs:")
		}
		p.Wrap(fmt.Sprintf("  %-17s ", row[0]), "%s", row[1])
	}
	if list := c.findings(); len(list) > 0 {
		p.Line("")
		addVerdict(&p, c.Overall(), list)
	}
	return p.Print(w)
}

// HTML writes the comparison as one page, with the runs' plots laid over each other.
func (c Compared) HTML(w io.Writer) error {
	p := webPage{Title: c.title(), Verdict: c.Overall(), Headline: headline(c.Overall()), Findings: c.findings(), Notes: c.notes(), Footer: "takt " + jitter.Version()}
	if p.Verdict == jitter.None {
		p.Headline = "Comparison"
	}
	var traces []trace
	rarest := 1.0
	for _, r := range c.Rows {
		if r.View != nil && r.View.Shape.Total > 0 {
			traces, rarest = append(traces, trace{name: r.Name, shape: r.View.Shape}), max(rarest, r.View.Shape.Total)
		}
	}
	limits := limitsOn(c.Limits, c.Basis)
	// Counts become shares, so that runs of different lengths line up: a count of rarest is 100%.
	rarest = math.Pow(10, math.Ceil(math.Log10(rarest)))
	shares := &chart{X: durationAxis(traces, limits, 7), Y: logAxis(0.5, rarest, 7, func(v float64) string { return shareLabel(v / rarest) })}
	drawn, legend := colour(traces)
	for _, t := range drawn {
		shares.bars(t.shape.Bins, rarest/t.shape.Total, t.class, t.name)
	}
	for _, l := range limits {
		shares.rule(true, bound(l), l.String())
	}
	if shares.Legend = legend; c.pair() {
		p.add("Figures", "", nil, c.figureTable())
	}
	p.add("Histogram of "+c.Basis, "The share of each run's samples, over all its threads, that took how long.", []*chart{shares})
	p.add("Percentiles", "Each curve ends at the run's maximum.", []*chart{percentileChart(traces, limits)})
	if p.add("Settings and machine", "", nil, table{2, c.differenceRows()}); !c.pair() {
		p.add("Runs", "", nil, c.figureTable())
	}
	return p.write(w)
}

func shareLabel(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }
