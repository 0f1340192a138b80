// Package compare implements jitter compare. It compares results with a baseline to find regressions, or ranks the results of a
// fleet of machines.
package compare

import (
	"cmp"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Options are the settings of a comparison.
type Options struct {
	Limits    []jitter.Limit // the limits that every run must meet
	Tolerance float64        // the fraction by which a figure may be worse than the baseline's
	Gated     bool           // a regression beyond Tolerance fails the comparison
	// Chosen holds the tolerance of each figure that the user named in --max-regression, by a key such as "work.p99". A regression
	// in such a figure fails the comparison, even without Gated.
	Chosen map[string]float64
	Fleet  bool // the runs are of different machines, and none is a baseline
}

// A Comparison holds the figures of several runs, their differences and the verdicts on them. [Compare] builds it.
type Comparison struct {
	Options
	basis       string   // the distribution to compare: "latency", or "wake" if some run has only wake
	rows        []runRow // in the order given for two runs, and otherwise the worst first
	baseline    string   // the name of the first run; empty for a fleet
	differences []difference
	mismatches  []string       // why the runs are not comparable
	verdict     jitter.Verdict // the worst verdict of any run on Limits; None without limits
	// regression is Fail if a run is worse than the baseline, and Incomplete if the data cannot decide that.
	regression jitter.Verdict

	reasons          []term.Finding // the reasons for the verdict in regression
	polls            bool           // every run polled the clock instead of sleeping
	byName           bool           // the threads are compared by name too
	grouped          bool           // some run is a group of repeated runs
	minorDifferences []string       // a phrase for each setting that differs but leaves the runs comparable
}

// A runRow is a [Run], and how it compares with the baseline.
type runRow struct {
	*Run
	View *runView // the run's figures for the compared distribution; nil if it has none
	// Outcomes has an entry for each of kindNames, followed by entries for the other figures that figuresOf returns. It is empty for
	// the baseline, and for a run without figures.
	Outcomes []outcome
	Culprits []culpritChange
}

// DefaultTolerance is the fraction by which figures may differ and still count as the same.
const DefaultTolerance = 0.05

// Compare compares runs, which must not be empty. The first run is the baseline, unless options.Fleet is set.
func Compare(runs []*Run, options Options) *Comparison {
	c := &Comparison{Options: options, basis: "latency", verdict: jitter.None}
	if !c.Fleet {
		c.baseline = runs[0].Name
	}
	if slices.ContainsFunc(runs, func(r *Run) bool { return r.latency == nil && r.wake != nil }) {
		c.basis = "wake"
	}
	c.polls = allPolls(runs)
	c.grouped = slices.ContainsFunc(runs, func(r *Run) bool { return r.members != nil })
	readable := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.Err != nil })
	c.byName = comparesByName(readable)
	c.minorDifferences = differingSettings(readable, "policy", "work")
	for _, r := range runs {
		if r.Err != nil {
			r.Verdict = jitter.Incomplete
		}
		if len(c.Limits) > 0 {
			c.verdict = c.verdict.Worse(r.Verdict)
		}
		c.addRow(r)
	}
	c.differences = differences(readable)
	c.mismatches = mismatches(readable)
	c.judgeRegression()
	if !c.isPair() {
		slices.SortStableFunc(c.rows, c.worseFirst)
	}
	return c
}

// addRow adds a row for r, and compares r with the baseline if there is one.
func (c *Comparison) addRow(r *Run) {
	row := runRow{Run: r, View: r.latency}
	if c.basis == "wake" {
		row.View = r.wake
	}
	if r.polled && !c.polls && row.View != nil { // a poll's time lost cannot be compared with a fraction of missed deadlines
		view := *row.View
		view.Figures[missedShare] = figure{Value: unknown, kind: missedShare}
		row.View = &view
	}
	if len(c.rows) > 0 && !c.Fleet && row.View != nil && c.rows[0].View != nil {
		row.Culprits = culpritChanges(c.rows[0].culprits, r.culprits)
		row.Outcomes = c.outcomes(c.rows[0], row)
	}
	c.rows = append(c.rows, row)
}

// isPair reports whether the runs are a before and an after, rather than a fleet.
func (c *Comparison) isPair() bool { return len(c.rows) == 2 && !c.Fleet }

// worseFirst orders runs by their verdicts on the limits, and then by their maxima.
func (c *Comparison) worseFirst(a, b runRow) int {
	if len(c.Limits) > 0 && a.Verdict != b.Verdict {
		return worseVerdictFirst(a.Verdict, b.Verdict)
	}
	return cmp.Compare(b.rank(), a.rank())
}

// rank is higher for a worse run. A run without figures ranks highest, since it may be the worst.
func (r runRow) rank() float64 {
	if r.View == nil {
		return jitter.Unknown
	}
	return r.View.Figures[maximum].Value
}
