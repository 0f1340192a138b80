// Package compare sets results side by side: before and after, or a whole fleet.
package compare

import (
	"cmp"
	"slices"

	"github.com/takt/takt/jitter"
)

// Options say what is asked of a comparison.
type Options struct {
	Limits    []jitter.Limit // that every run must meet
	Tolerance float64        // the share by which a figure may be worse than the baseline's
	Gated     bool           // a regression beyond Tolerance fails the comparison
	// Chosen has the tolerance of each figure that was named. A regression in one fails the comparison, even without Gated.
	Chosen map[string]float64
}

// A Comparison is what some runs show beside each other.
type Comparison struct {
	Options
	Basis       string // latency, or wake if some run has nothing else
	Rows        []Row  // in the order given for two runs, and otherwise the worst first
	Baseline    string // the first run
	Differences []Difference
	Cautions    []string       // why the runs are not comparable
	Verdict     jitter.Verdict // of the fleet; none without limits
	// Regression is fail if a run is worse than the baseline, and incomplete if that cannot be told.
	Regression jitter.Verdict

	polls   bool     // every run is a poll
	grouped bool     // some run is a group of repeats
	unlike  []string // the settings that differ, but leave the runs comparable
}

// A Row is one run, or one group.
type Row struct {
	*Run
	View    *View                     // nil if it has no figures
	Changes *[len(FigureNames)]Change // nil for the baseline, and without figures
	Work    []WorkChange              // none if the baseline did no work
}

// DefaultTolerance is the share by which figures may differ without remark.
const DefaultTolerance = 0.05

// Compare sets runs side by side. There must be at least one, and the first is the baseline.
func Compare(runs []*Run, options Options) *Comparison {
	c := &Comparison{Options: options, Basis: "latency", Baseline: runs[0].Name, Verdict: jitter.None}
	if slices.ContainsFunc(runs, func(r *Run) bool { return r.latency == nil && r.wake != nil }) {
		c.Basis = "wake"
	}
	c.polls = allPolls(runs)
	c.grouped = slices.ContainsFunc(runs, func(r *Run) bool { return r.grouped })
	readable := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.Err != nil })
	c.unlike = differing(readable, "policy", "work")
	for _, r := range runs {
		if r.Err != nil {
			r.Verdict = jitter.Incomplete
		}
		if len(c.Limits) > 0 {
			c.Verdict = c.Verdict.Worse(r.Verdict)
		}
		c.addRow(r)
	}
	c.Differences = differences(readable)
	c.Cautions = cautions(readable)
	c.Regression = c.regression()
	if len(c.Rows) > 2 {
		slices.SortStableFunc(c.Rows, func(a, b Row) int { return cmp.Compare(b.rank(), a.rank()) })
	}
	return c
}

// addRow adds a run, and compares it with the first.
func (c *Comparison) addRow(r *Run) {
	row := Row{Run: r, View: r.latency}
	if c.Basis == "wake" {
		row.View = r.wake
	}
	if r.polled && !c.polls && row.View != nil { // its time lost is no share of deadlines
		view := *row.View
		view.Figures[Missed] = Figure{Value: -1}
		row.View = &view
	}
	if len(c.Rows) > 0 && row.View != nil && c.Rows[0].View != nil {
		baseline := c.Rows[0]
		row.Changes = new([len(FigureNames)]Change)
		for i := range row.Changes {
			row.Changes[i] = c.judge(FigureNames[i], baseline.View.Figures[i], row.View.Figures[i])
		}
		row.Work = c.workChanges(baseline.Run, r)
	}
	c.Rows = append(c.Rows, row)
}

// isPair reports whether the runs are a before and an after, rather than a fleet.
func (c *Comparison) isPair() bool { return len(c.Rows) == 2 }

// rank is higher for a worse run. It is highest for one without figures, which may be the worst.
func (r Row) rank() float64 {
	if r.View == nil {
		return jitter.Unknown
	}
	return r.View.Figures[Max].Value
}
