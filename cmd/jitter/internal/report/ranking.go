package report

import (
	"fmt"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// The maximum number of culprits that the text report and the HTML page list. The result itself keeps them all.
const (
	maxCulpritsInText = 5
	maxCulpritsOnPage = 20
)

// withPID returns name, followed by pid unless that is 0.
func withPID(name string, pid int) string {
	if pid == 0 {
		return name
	}
	return fmt.Sprintf("%s (pid %d)", name, pid)
}

// rankingScope returns the sentence above the ranking of culprits, which says how many spikes the ranking covers.
func rankingScope(r *jitter.Result) string {
	ranking := r.Ranking
	var spikes jitter.Count
	for _, c := range ranking.Culprits {
		spikes += c.Spikes
	}
	switch spikes {
	case 0:
		return fmt.Sprintf("No spike was over %v.", ranking.Threshold)
	case 1:
		return fmt.Sprintf("One spike was over %v:", ranking.Threshold)
	}
	if ranking.Threshold == 0 {
		return fmt.Sprintf(styleOf(r).allSpikesHeading, spikes)
	}
	return fmt.Sprintf("%v spikes were over %v:", spikes, ranking.Threshold)
}

// addRanking adds a table of the first maxCulprits culprits to p. It shortens their names to fit the terminal.
func addRanking(p *term.Page, r *jitter.Result, maxCulprits int) {
	const nameColumn = 1
	if r.Ranking == nil {
		return
	}
	p.Line(rankingScope(r))
	if len(r.Ranking.Culprits) > 0 {
		rows := rankingRows(r.Ranking, maxCulprits)
		clipColumn(rows, nameColumn)
		p.Table(2, rows)
	}
	p.Line("")
}

// clipColumn shortens the cells of one column, so that the table fits a terminal.
func clipColumn(rows [][]string, column int) {
	const minWidth = 15 // the kernel limits a task's name to this length
	widest := 0
	for _, row := range rows {
		widest = max(widest, term.Columns(term.Plain(row[column])))
	}
	excess := term.TableWidth(rows) - term.Width
	for _, row := range rows {
		row[column] = term.Clip(row[column], max(widest-excess, minWidth))
	}
}

// rankingRows returns a table of the first maxCulprits culprits, with one more row that sums up the others. The column "beat" is
// the interval at which a culprit recurs.
func rankingRows(ranking *jitter.Ranking, maxCulprits int) [][]string {
	rows := [][]string{{"cause", "culprit", "spikes", "worst", "time lost", "beat"}}
	culprits := ranking.Culprits
	if len(culprits) <= maxCulprits+1 { // a row that sums up one culprit would save no space
		maxCulprits = len(culprits)
	}
	for _, c := range culprits[:maxCulprits] {
		rows = append(rows, culpritRow(c))
	}
	if maxCulprits == len(culprits) {
		return rows
	}
	others := jitter.Culprit{Name: fmt.Sprintf("%d others", len(culprits)-maxCulprits)}
	for _, c := range culprits[maxCulprits:] {
		others.Spikes += c.Spikes
		others.Worst = max(others.Worst, c.Worst)
		others.Lost += c.Lost
	}
	return append(rows, culpritRow(others))
}

func culpritRow(c jitter.Culprit) []string {
	name := term.Blank
	if c.Name != "" {
		name = withPID(c.Name, c.PID)
	}
	beat := term.Blank
	if c.Beat > 0 {
		beat = threeDigits(c.Beat)
	}
	return []string{string(c.Cause), name, term.Figure(c.Spikes), term.Figure(c.Worst), term.Figure(c.Lost), beat}
}
