package report

import (
	"fmt"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// How many culprits are listed. The result has them all.
const (
	maxCulpritsInText = 5
	maxCulpritsOnPage = 20
)

// withPID writes a name, and its pid if it has one.
func withPID(name string, pid int) string {
	if pid == 0 {
		return name
	}
	return fmt.Sprintf("%s (pid %d)", name, pid)
}

// rankingScope says which spikes the ranking covers.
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
		return fmt.Sprintf(styleOf(r).cycles, spikes)
	}
	return fmt.Sprintf("%v spikes were over %v:", spikes, ranking.Threshold)
}

// addRanking lists the first maxCulprits culprits. Their names get the room that the other columns leave.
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

// rankingRows lists the first maxCulprits culprits, and sums up the others in one row.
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
