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

// figureTable returns the table of figures. It has a column for each run of a pair, and otherwise a row for each run.
func (c *Comparison) figureTable() plot.Table {
	if c.isPair() {
		return plot.Table{Left: 1, Rows: c.pairRows()}
	}
	return plot.Table{Left: 2, Rows: c.fleetRows()}
}

func (c *Comparison) pairRows() [][]string {
	before, after := c.rows[0], c.rows[1]
	rows := [][]string{{c.heading(), before.Name, after.Name, "change", ""}}
	const maxFigureRows = 40 // beyond this, a thread's figure gets a row only if it does not pass
	hidden := 0
	for i, o := range after.Outcomes {
		passes := o.Change != changeWorse && o.Change != changeUnproven && o.Change != changeMissing
		if len(after.Outcomes) > maxFigureRows && i >= len(kindNames) && passes {
			hidden++
			continue
		}
		change := string(o.Change)
		if !isKnown(o.Before) {
			change = ""
		}
		rows = append(rows, []string{o.Name, valueCell(o.kind, o.Before), valueCell(o.kind, o.After), growthCell(o.Before, o.After), change})
	}
	if hidden > 0 {
		rows = append(rows, []string{fmt.Sprint(hidden, " others"), "", "", "", "see --json"})
	}
	if after.Outcomes == nil { // one of the two has no figures
		for i, name := range c.figureNames() {
			rows = append(rows, []string{name, figureCell(before.View, i), figureCell(after.View, i)})
		}
	}
	if c.polls {
		rows = append(rows, interruptionRow(before, after))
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
	for _, r := range c.rows {
		row := []string{r.Name, cmp.Or(r.Facts["host"], term.Blank)}
		for i := range kindNames {
			row = append(row, figureCell(r.View, i))
		}
		row = append(row, durationCell(r), dateCell(r), string(r.Verdict))
		rows = append(rows, row)
	}
	return rows
}

// culpritTable returns the table of culprits. For a pair, it lists those that are new, gone or worse. Otherwise it lists the
// culprit that cost each run the most time.
func (c *Comparison) culpritTable() plot.Table {
	const maxCulprits = 8
	if !c.isPair() {
		return c.firstCulpritTable()
	}
	rows := [][]string{{"culprit", "", "spikes", "worst", "time lost"}}
	changes := c.rows[1].Culprits
	for _, change := range changes[:min(len(changes), maxCulprits)] {
		row := []string{change.Key.String(), string(change.Change)}
		before, after := spikeStatsCells(change.Before), spikeStatsCells(change.After)
		for i := range before {
			row = append(row, before[i]+" → "+after[i])
		}
		rows = append(rows, row)
	}
	if len(changes) > maxCulprits {
		rows = append(rows, []string{fmt.Sprint(len(changes)-maxCulprits, " others"), "", "", "", ""})
	}
	return plot.Table{Left: 2, Rows: rows}
}

func spikeStatsCells(t spikeStats) []string {
	if t.Spikes == 0 {
		return []string{"0", term.Blank, term.Blank}
	}
	return []string{jitter.Count(math.Ceil(t.Spikes)).String(), nanosCell(t.Worst), nanosCell(t.Lost)}
}

func figureCell(v *runView, kind int) string {
	if v == nil {
		return term.Blank
	}
	return valueCell(kind, v.Figures[kind].Value)
}

func valueCell(kind int, value float64) string {
	if kind == missedShare && isKnown(value) {
		return term.Percent(value, 1)
	}
	return nanosCell(value)
}

func nanosCell(v float64) string {
	if !isKnown(v) {
		return term.Blank
	}
	return jitter.Nanos(math.Round(v)).String()
}

// growthCell formats the change from before to after as a percentage of before.
func growthCell(before, after float64) string {
	if before <= 0 || !isKnown(after) {
		return term.Blank
	}
	return fmt.Sprintf("%+.0f%%", 100*(after/before-1))
}

// dateCell returns the day on which the run began, in UTC.
func dateCell(r runRow) string {
	if r.Start.IsZero() {
		return term.Blank
	}
	return r.Start.UTC().Format(time.DateOnly)
}

func durationCell(r runRow) string {
	if r.Err != nil || !r.Duration.Known() {
		return term.Blank
	}
	return term.Length(r.Duration)
}

// differenceTable lists the settings and facts that differ between the runs.
func (c *Comparison) differenceTable() plot.Table {
	rows := [][]string{{"differs", ""}}
	for _, d := range c.differences {
		if c.isPair() {
			before := cmp.Or(c.rows[0].Facts[d.Key], "(not set)")
			after := cmp.Or(c.rows[1].Facts[d.Key], "(not set)")
			rows = append(rows, []string{d.Key, before + " → " + after})
		} else if d.Key != "host" { // the host has a column in the table of figures
			rows = append(rows, []string{d.Key, groupsCell(d.Groups)})
		}
	}
	return plot.Table{Left: 2, Rows: rows}
}

// groupsCell says which runs have which value, in a line or two however large the fleet.
func groupsCell(groups []valueGroup) string {
	const (
		maxValues = 4
		maxNames  = 3
	)
	var parts []string
	for _, g := range groups[:min(len(groups), maxValues)] {
		names := fmt.Sprint(len(g.Runs), " runs")
		if len(g.Runs) <= maxNames {
			names = strings.Join(g.Runs, ", ")
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", g.Value, names))
	}
	if len(groups) > maxValues {
		parts = append(parts, fmt.Sprintf("and %d more values", len(groups)-maxValues))
	}
	return strings.Join(parts, "; ")
}
