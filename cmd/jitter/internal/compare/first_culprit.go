package compare

import (
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// A firstCulprit is the culprit that cost a run the most time, and so comes first in the run's [jitter.Ranking].
type firstCulprit struct {
	ranked    bool            // the run has a ranking
	culprit   *jitter.Culprit // nil if no spike passed the threshold
	threshold jitter.Nanos    // the latency above which the ranking counts a spike
}

func firstCulpritOf(r *jitter.Result) firstCulprit {
	culprit, threshold := r.Ranking.First()
	return firstCulprit{ranked: r.Ranking != nil, culprit: culprit, threshold: threshold}
}

// firstCulpritTable returns a table with a row for each run. If no run has a culprit, the table has only its heading.
func (c *Comparison) firstCulpritTable() plot.Table {
	table := plot.Table{Left: 2, Rows: [][]string{{"run", "first culprit", "spikes", "over", "worst", "time lost"}}}
	if !slices.ContainsFunc(c.rows, func(r runRow) bool { return r.first.culprit != nil }) {
		return table
	}
	for _, r := range c.rows {
		table.Rows = append(table.Rows, append([]string{r.Name}, r.first.cells()...))
	}
	return table
}

func (f firstCulprit) cells() []string {
	c := f.culprit
	switch {
	case !f.ranked:
		return []string{"not on record", term.Blank, term.Blank, term.Blank, term.Blank}
	case c == nil:
		return []string{term.Blank, "0", f.threshold.String(), term.Blank, term.Blank}
	}
	label := fmt.Sprintf("(%s)", c.Cause)
	if c.Name != "" {
		label = fmt.Sprintf("%s: %s", c.Cause, c.Name)
	}
	return []string{label, c.Spikes.String(), f.threshold.String(), c.Worst.String(), c.Lost.String()}
}
