package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/takt/takt/jitter"
)

// A Comparison is what some runs show beside each other.
type Comparison struct {
	Basis       string // latency, or wake if some run has nothing else
	Rows        []Row  // in the order given for two runs, and otherwise the worst first
	Baseline    string // the first run
	Differences []Difference
	Cautions    []string       // why the runs are not comparable
	Verdict     jitter.Verdict // of the fleet; none without limits
	// Regression is fail if a run is worse than the baseline, and incomplete if that cannot be told.
	Regression jitter.Verdict
}

// A Row is one run.
type Row struct {
	*Run
	View    *View                     // nil if it has no figures
	Changes *[len(FigureNames)]Change // nil for the baseline, and without figures
	Work    []WorkChange              // none if the baseline did no work
}

// A Difference is a setting or a fact that is not the same in all runs.
type Difference struct {
	Key    string
	Groups []Group // the commonest first
}

// A Group is the runs that share a value.
type Group struct {
	Value string
	Runs  []string
}

// DefaultTolerance is the share by which figures may differ without remark.
const DefaultTolerance = 0.05

// Compare takes at least one run.
func Compare(runs []*Run, limited bool, tolerance float64) *Comparison {
	c := &Comparison{Basis: "latency", Baseline: runs[0].Name, Verdict: jitter.None, Regression: jitter.Pass}
	if slices.ContainsFunc(runs, func(r *Run) bool { return r.latency == nil && r.wake != nil }) {
		c.Basis = "wake"
	}
	for _, r := range runs {
		row := Row{Run: r, View: map[string]*View{"latency": r.latency, "wake": r.wake}[c.Basis]}
		if r.Err != nil {
			r.Verdict = jitter.Incomplete
		}
		if limited {
			c.Verdict = c.Verdict.Worse(r.Verdict)
		}
		if row.View == nil || !r.Complete {
			c.Regression = jitter.Incomplete
		}
		if len(c.Rows) > 0 && row.View != nil && c.Rows[0].View != nil {
			row.Changes = new([len(FigureNames)]Change)
			for i := range row.Changes {
				row.Changes[i] = change(c.Rows[0].View.Figures[i], row.View.Figures[i], tolerance)
			}
			row.Work = workChanges(runs[0], r, tolerance)
		}
		if slices.ContainsFunc(row.Work, func(w WorkChange) bool { return w.Change == Lost }) {
			c.Regression = jitter.Incomplete
		}
		if row.Changes != nil && slices.Contains(row.Changes[:Missed], Lost) {
			c.Regression = jitter.Incomplete
		}
		c.Rows = append(c.Rows, row)
	}
	read := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.Err != nil })
	c.Differences = differences(read)
	if c.Cautions = c.cautions(read); len(c.Cautions) > 0 || len(runs) < 2 {
		c.Regression = jitter.Incomplete
	} else if slices.ContainsFunc(c.Rows, Row.Regressed) {
		c.Regression = jitter.Fail
	}
	if len(c.Rows) > 2 {
		slices.SortStableFunc(c.Rows, func(a, b Row) int { return cmp.Compare(b.rank(), a.rank()) })
	}
	return c
}

// Regressed reports whether any figure is worse than the baseline's.
func (r Row) Regressed() bool { return len(r.Regressions()) > 0 }

// Regressions names the figures that are worse than the baseline's.
func (r Row) Regressions() (names []string) {
	if r.Changes == nil {
		return nil
	}
	for i, change := range r.Changes {
		if change == Worse {
			names = append(names, FigureNames[i])
		}
	}
	for _, w := range r.Work {
		if w.Change == Worse {
			names = append(names, w.Name)
		}
	}
	return names
}

// rank puts a run without figures first: it may be the worst.
func (r Row) rank() float64 {
	if r.View == nil {
		return jitter.Unknown
	}
	return r.View.Figures[Max].Value
}

func differences(runs []*Run) (list []Difference) {
	groups := map[string]map[string][]string{}
	for _, r := range runs {
		for key, value := range r.Facts {
			if groups[key] == nil {
				groups[key] = map[string][]string{}
			}
			groups[key][value] = append(groups[key][value], r.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		d := Difference{Key: key}
		for value, names := range groups[key] {
			d.Groups = append(d.Groups, Group{value, names})
		}
		slices.SortFunc(d.Groups, func(a, b Group) int { return cmp.Or(len(b.Runs)-len(a.Runs), cmp.Compare(a.Value, b.Value)) })
		if len(d.Groups) > 1 || len(d.Groups[0].Runs) < len(runs) {
			list = append(list, d)
		}
	}
	return list
}

func (c *Comparison) cautions(runs []*Run) (list []string) {
	values := func(of func(*Run) string, ifKnown bool) int {
		seen := map[string]bool{}
		for _, r := range runs {
			if v := of(r); v != "" || !ifKnown {
				seen[v] = true
			}
		}
		return len(seen)
	}
	for _, key := range []string{"period", "method", "work", "load"} {
		// A histogram of cyclictest's does not say what its period was.
		if values(func(r *Run) string { return r.Facts[key] }, key == "period") > 1 {
			list = append(list, "their "+key+" differs")
		}
	}
	fewest, most := jitter.Count(jitter.Unknown), jitter.Count(0)
	for _, r := range runs {
		fewest, most = min(fewest, r.deadlines), max(most, r.deadlines)
	}
	if most/2 > fewest {
		list = append(list, fmt.Sprintf("they have from %v to %v deadlines, and a longer run meets rarer spikes", fewest, most))
	}
	if values(func(r *Run) string { return fmt.Sprint(r.Threads) }, false) > 1 {
		list = append(list, "they have different numbers of threads, and the worst of more is worse")
	}
	return list
}
