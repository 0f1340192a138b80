package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/jitter"
)

// group merges repeated runs into one Run. Each figure is the median over the runs, and the verdict is the worst of their
// verdicts.
func group(name string, runs []*Run) *Run {
	if err := checkGroup(name, runs); err != nil {
		return &Run{Name: name, Err: err}
	}
	g := *runs[0]
	g.Name = name
	g.members = runs
	g.Files = nil
	g.Facts = maps.Clone(g.Facts)
	var latencies, wakes []*runView
	var interruptions []float64
	for _, r := range runs {
		g.Files = append(g.Files, r.Files...)
		if r.Start.Before(g.Start) {
			g.Start = r.Start
		}
		latencies = append(latencies, r.latency)
		wakes = append(wakes, r.wake)
		interruptions = append(interruptions, r.interruptions)
	}
	g.latency = groupView(latencies)
	g.wake = groupView(wakes)
	g.interruptions = median(interruptions)
	g.work = groupNamed(runs, func(r *Run) []namedFigure { return r.work })
	g.byName = groupNamed(runs, func(r *Run) []namedFigure { return r.byName })
	g.periods = map[string]float64{}
	for _, r := range runs {
		for name, period := range r.periods {
			g.periods[name] = cmp.Or(g.periods[name], period)
		}
	}
	g.culprits = groupCulpritSet(runs)
	g.first = firstCulprit{} // one run's first culprit does not represent the group
	for _, d := range differences(runs) {
		g.Facts[d.Key] = "(varies)"
	}
	g.setWorstVerdict(runs)
	missing := missingThread(runs)
	if missing != "" && g.Complete {
		g.Complete = false
		g.Reason = missing
	}
	return &g
}

// checkGroup returns an error unless every run was read, no run is a copy of another, and all have the same settings.
func checkGroup(name string, runs []*Run) error {
	var settings []*Run
	seen := map[fingerprint]string{}
	for _, r := range runs {
		if r.Err != nil {
			return r.Err
		}
		first, copied := seen[r.fingerprint()]
		if copied && !r.Start.IsZero() {
			return fmt.Errorf("%s and %s are the same run, which a group must hold only once", first, r.Name)
		}
		seen[r.fingerprint()] = r.Name
		settings = append(settings, &Run{Name: r.Name, Facts: r.settings})
	}
	var mixed []string
	for _, d := range differences(settings) {
		var values []string
		for _, g := range d.Groups {
			values = append(values, fmt.Sprintf("%s in %s", g.Value, strings.Join(g.Runs, ", ")))
		}
		if len(values) == 1 {
			values = append(values, "not set in the rest")
		}
		mixed = append(mixed, d.Key+" is "+strings.Join(values, " but "))
	}
	periods := unequalPeriods(runs)
	if periods != "" && mixed == nil {
		mixed = append(mixed, periods)
	}
	if len(mixed) > 0 {
		return fmt.Errorf("%s mixes settings, so its files are no repeats of one run: %s", name, strings.Join(mixed, "; "))
	}
	return nil
}

// A fingerprint identifies a run, so that a copy of its file can be detected. It is reliable only if the run's start is known.
type fingerprint struct {
	start int64   // Unix time, in nanoseconds
	max   float64 // the maximum latency, in nanoseconds
}

func (r *Run) fingerprint() fingerprint {
	f := fingerprint{start: r.Start.UnixNano()}
	view := cmp.Or(r.latency, r.wake)
	if view != nil {
		f.max = view.Figures[maximum].Value
	}
	return f
}

// setWorstVerdict sets the Verdict, Complete and Reason of the group r from the worst of runs.
func (r *Run) setWorstVerdict(runs []*Run) {
	for _, member := range runs {
		r.Verdict = r.Verdict.Worse(member.Verdict)
		r.Complete = r.Complete && member.Complete
	}
	r.Reason = ""
	for _, member := range runs {
		if member.Reason != "" && (r.Reason == "" || member.Verdict == jitter.Fail) {
			r.Reason = member.Name + ": " + member.Reason
		}
	}
}

// groupView merges the views of a group's runs, or returns nil if some run has none. The group's Shape comes from the run with the
// median p99.
func groupView(views []*runView) *runView {
	if slices.Contains(views, nil) {
		return nil
	}
	var v runView
	for i := range v.Figures {
		var figures []figure
		for _, member := range views {
			figures = append(figures, member.Figures[i])
		}
		v.Figures[i] = groupFigure(figures)
	}
	lowerP99 := func(a, b *runView) int { return cmp.Compare(a.Figures[p99].Value, b.Figures[p99].Value) }
	byP99 := slices.SortedFunc(slices.Values(views), lowerP99)
	v.Shape = byP99[len(views)/2].Shape
	return &v
}

// groupNamed returns the group's figure for each figure of its first run. A figure is unknown if another run lacks it.
func groupNamed(runs []*Run, figuresOf func(*Run) []namedFigure) []namedFigure {
	figures := map[string][]figure{}
	for _, r := range runs {
		for _, f := range figuresOf(r) {
			figures[f.name] = append(figures[f.name], f.figure)
		}
	}
	list := slices.Clone(figuresOf(runs[0]))
	for i, f := range list {
		list[i].figure = groupFigure(figures[f.name])
		if len(figures[f.name]) != len(runs) {
			list[i].figure = figure{Value: unknown, kind: f.kind}
		}
	}
	return list
}

// CheckDistinct returns an error if the baseline, which is the first of runs, shares a run with one of the others.
func CheckDistinct(runs []*Run) error {
	seen := map[fingerprint]string{}
	for i, r := range runs {
		for _, run := range r.singleRuns() {
			first, copied := seen[run.fingerprint()]
			switch {
			case run.Start.IsZero():
			case i == 0:
				seen[run.fingerprint()] = run.Name
			case copied:
				return fmt.Errorf("%s and %s are the same run, so they cannot show a regression: measure again", first, run.Name)
			}
		}
	}
	return nil
}

// singleRuns returns the members of a group, or else r itself.
func (r *Run) singleRuns() []*Run {
	if r.members == nil {
		return []*Run{r}
	}
	return r.members
}
