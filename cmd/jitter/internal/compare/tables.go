package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// figureTable has a column for each run of a pair, or a row for each run of a fleet.
func (c *Comparison) figureTable() plot.Table {
	if c.isPair() {
		return plot.Table{Left: 1, Rows: c.pairRows()}
	}
	return plot.Table{Left: 2, Rows: c.fleetRows()}
}

func (c *Comparison) pairRows() [][]string {
	before, after := c.Rows[0], c.Rows[1]
	rows := [][]string{{c.heading(), before.Name, after.Name, "change", ""}}
	for i, name := range c.figureNames() {
		row := []string{name, figureCell(before.View, i), figureCell(after.View, i)}
		if after.Changes == nil || after.Changes[i] == Unknown {
			row = append(row, "-", "")
		} else {
			row = append(row, growthCell(before.View.Figures[i].Value, after.View.Figures[i].Value), string(after.Changes[i]))
		}
		rows = append(rows, row)
	}
	if c.polls {
		rows = append(rows, interruptionRow(before, after))
	}
	for _, w := range after.Work {
		rows = append(rows, []string{w.Name, nanosCell(w.Before), nanosCell(w.After), growthCell(w.Before, w.After), string(w.Change)})
	}
	if c.grouped {
		rows = append(rows, []string{"runs", fmt.Sprint(len(before.Files)), fmt.Sprint(len(after.Files))})
	}
	rows = append(rows, []string{"date", dateCell(before), dateCell(after)})
	rows = append(rows, []string{"duration", durationCell(before), durationCell(after)})
	return append(rows, []string{"verdict", string(before.Verdict), string(after.Verdict)})
}

func (c *Comparison) fleetRows() [][]string {
	rows := [][]string{slices.Concat([]string{c.heading(), "host"}, c.figureNames(), []string{"duration", "date", "verdict"})}
	for _, r := range c.Rows {
		row := []string{r.Name, cmp.Or(r.Facts["host"], "-")}
		for i := range FigureNames {
			row = append(row, figureCell(r.View, i))
		}
		row = append(row, durationCell(r), dateCell(r), string(r.Verdict))
		rows = append(rows, row)
	}
	return rows
}

func figureCell(v *View, i int) string {
	switch {
	case v == nil || v.Figures[i].Value < 0:
		return "-"
	case i == Missed:
		return term.Percent(v.Figures[i].Value, 1)
	}
	return nanosCell(v.Figures[i].Value)
}

func nanosCell(v float64) string {
	if v < 0 {
		return "-"
	}
	return jitter.Nanos(math.Round(v)).String()
}

// growthCell writes a change as a share of what was before.
func growthCell(before, after float64) string {
	if before <= 0 || after < 0 {
		return "-"
	}
	return fmt.Sprintf("%+.0f%%", 100*(after/before-1))
}

// dateCell gives the day on which the run began, in UTC.
func dateCell(r Row) string {
	if r.Start.IsZero() {
		return "-"
	}
	return r.Start.UTC().Format(time.DateOnly)
}

func durationCell(r Row) string {
	if r.Err != nil || r.Duration == jitter.Unknown {
		return "-"
	}
	return term.Length(r.Duration)
}

// differenceTable lists the settings and facts that differ between the runs.
func (c *Comparison) differenceTable() plot.Table {
	rows := [][]string{{"differs", ""}}
	for _, d := range c.Differences {
		if c.isPair() {
			before := cmp.Or(c.Rows[0].Facts[d.Key], "(not set)")
			after := cmp.Or(c.Rows[1].Facts[d.Key], "(not set)")
			rows = append(rows, []string{d.Key, before + " → " + after})
		} else if d.Key != "host" { // which has a column in the figures
			rows = append(rows, []string{d.Key, groupsCell(d.Groups)})
		}
	}
	return plot.Table{Left: 2, Rows: rows}
}

// groupsCell says which runs have which value, in a line or two however large the fleet.
func groupsCell(groups []Group) string {
	const (
		mostValues = 4
		mostNames  = 3
	)
	var parts []string
	for _, g := range groups[:min(len(groups), mostValues)] {
		names := fmt.Sprint(len(g.Runs), " runs")
		if len(g.Runs) <= mostNames {
			names = strings.Join(g.Runs, ", ")
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", g.Value, names))
	}
	if len(groups) > mostValues {
		parts = append(parts, fmt.Sprintf("and %d more values", len(groups)-mostValues))
	}
	return strings.Join(parts, "; ")
}
