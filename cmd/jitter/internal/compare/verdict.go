package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// mostFindings is how many findings about single runs are listed. More would push the verdict off the screen.
const mostFindings = 20

// Overall returns the verdict on the limits and the regression together.
func (c *Comparison) Overall() jitter.Verdict {
	if c.gates() {
		return c.Verdict.Worse(c.Regression)
	}
	return c.Verdict
}

// regression judges the runs against the baseline. A regression between comparable runs fails even if other figures are unknown.
func (c *Comparison) regression() jitter.Verdict {
	switch {
	case len(c.Cautions) > 0 || len(c.Rows) < 2:
		return jitter.Incomplete
	case slices.ContainsFunc(c.Rows, c.regressed):
		return jitter.Fail
	case slices.ContainsFunc(c.Rows, Row.lacksFigures) || len(c.unanswered()) > 0:
		return jitter.Incomplete
	}
	return jitter.Pass
}

// lacksFigures reports whether the run could hide a regression.
func (r Row) lacksFigures() bool {
	if r.View == nil || !r.Complete {
		return true
	}
	if r.polled && r.View.Figures[Missed].Value < 0 {
		return true
	}
	if r.Changes != nil && slices.Contains(r.Changes[:Missed], Lost) {
		return true
	}
	return slices.ContainsFunc(r.Work, func(w WorkChange) bool { return w.Change == Lost })
}

func (c *Comparison) regressed(r Row) bool { return len(c.regressions(r)) > 0 }

// regressions names the figures that are worse than the baseline's.
func (c *Comparison) regressions(r Row) []string { return c.figuresThatAre(Worse, r) }

// figuresThatAre names the row's figures that have the given change.
func (c *Comparison) figuresThatAre(wanted Change, r Row) (names []string) {
	if r.Changes == nil {
		return nil
	}
	for i, change := range r.Changes {
		if change == wanted {
			names = append(names, c.figureNames()[i])
		}
	}
	for _, w := range r.Work {
		if w.Change == wanted {
			names = append(names, w.Name)
		}
	}
	return names
}

// judgedInAll names the figures that were judged in every run but the baseline.
func (c *Comparison) judgedInAll() []string {
	keys := figureKeys()
	for _, r := range c.Rows {
		if r.Changes != nil {
			judged := r.judged()
			keys = slices.DeleteFunc(keys, func(key string) bool { return !slices.Contains(judged, key) })
		}
	}
	i := slices.Index(keys, FigureNames[Missed])
	if i >= 0 {
		keys[i] = c.figureNames()[Missed]
	}
	return keys
}

// findings gives the reasons for the verdict, and the files that could not be read.
func (c *Comparison) findings() (list []term.Finding) {
	add := func(v jitter.Verdict, format string, args ...any) {
		list = append(list, term.Finding{Verdict: v, Text: fmt.Sprintf(format, args...)})
	}
	counts := map[jitter.Verdict]int{}
	for _, r := range c.Rows {
		counts[r.Verdict]++
		switch {
		case r.Err != nil:
			add(jitter.Incomplete, "%v", r.Err)
		case (len(c.Limits) > 0 && r.Verdict != jitter.Pass) || !r.Complete:
			add(r.Verdict.Worse(jitter.Incomplete), "%s: %s", r.Name, r.Reason)
		}
		if c.gates() && c.Regression == jitter.Fail && c.regressed(r) {
			add(jitter.Fail, "%s is worse than %s in %s", r.Name, c.Baseline, strings.Join(c.regressions(r), ", "))
		}
	}
	if c.gates() && c.Regression == jitter.Incomplete {
		for _, reason := range c.unanswered() {
			add(jitter.Incomplete, "%s", reason)
		}
	}
	if len(list) > mostFindings {
		omitted := list[mostFindings:]
		list = list[:mostFindings]
		add(omitted[0].Verdict, "and %d more", len(omitted))
	}
	if len(c.Limits) > 0 {
		add(c.Verdict, "%d of %d runs pass the limits; %d fail, and %d are incomplete or missing",
			counts[jitter.Pass], len(c.Rows), counts[jitter.Fail], counts[jitter.Incomplete])
	}
	if c.gates() && c.Regression == jitter.Pass {
		aside := ""
		if len(c.Limits) == 0 && counts[jitter.Fail] > 0 {
			aside = "; some run failed the limits that it was saved with, and only --limit judges limits here"
		}
		add(jitter.Pass, "no run is worse than %s in %s%s", c.Baseline, strings.Join(c.judgedInAll(), ", "), aside)
	}
	if c.gates() && c.Regression == jitter.Incomplete && len(c.unanswered()) == 0 {
		add(jitter.Incomplete, "a regression can be told only between complete, comparable runs whose figures are known")
	}
	return list
}
