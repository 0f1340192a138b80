package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/internal/units"
)

// figureKeys returns the keys by which --max-regression can choose a figure, such as "p99" and "work.p99".
func figureKeys() []string {
	keys := slices.Clone(kindNames[:])
	for _, distribution := range workDistributions {
		for _, name := range kindNames[:missedShare] {
			keys = append(keys, distribution+"."+name)
		}
	}
	return keys
}

// Allow parses s, one value of --max-regression, into o. s is a tolerance for all figures, such as 10%, or for one chosen figure,
// such as p99=10%.
func (o *Options) Allow(s string) error {
	key, text, named := strings.Cut(s, "=")
	if !named {
		text = s
	}
	n, rest := units.Cut(text)
	if n == nil || n.Sign() < 0 || strings.TrimSpace(rest) != "%" {
		return fmt.Errorf("%q is not a share such as 10%%", text)
	}
	percent, _ := n.Float64()
	if !named {
		o.Tolerance = percent / 100
		o.Gated = true
		return nil
	}
	key = strings.TrimPrefix(strings.TrimSpace(key), "latency.")
	if !slices.Contains(figureKeys(), key) {
		return fmt.Errorf("%q is not a figure; there are %s", key, strings.Join(figureKeys(), ", "))
	}
	if o.Chosen == nil {
		o.Chosen = map[string]float64{}
	}
	o.Chosen[key] = percent / 100
	return nil
}

// Gates reports whether a regression fails the comparison.
func (o *Options) Gates() bool { return o.Gated || len(o.Chosen) > 0 }

// An outcome is the result of comparing one [figure] with the baseline's.
type outcome struct {
	Name          string
	Before, After float64 // the baseline's value and this run's; either may be unknown
	Change        changeKind

	key    string // the figure's key in Options.Chosen
	kind   int    // an index into kindNames
	detail string // a phrase that describes the rise, if Before and After do not show it
}

// outcomes compares each of the baseline's figures with r's figure of the same name.
func (c *Comparison) outcomes(baseline, r runRow) (list []outcome) {
	figures := map[string]figure{}
	for _, f := range c.figuresOf(r) {
		figures[f.name] = f.figure
	}
	newCulprit := slices.ContainsFunc(r.Culprits, func(culprit culpritChange) bool { return culprit.Regression })
	for _, before := range c.figuresOf(baseline) {
		after, ok := figures[before.name]
		if !ok {
			after.Value = unknown
		}
		o := outcome{Name: before.name, Before: before.Value, After: after.Value, key: before.key, kind: before.kind}
		o.Change, o.detail = c.judge(before.key, before.figure, after, newCulprit)
		list = append(list, o)
	}
	return list
}

// figuresOf returns all of r's figures: those of r.View, then those of workDistributions, and then each thread's own if threads are
// compared by name.
func (c *Comparison) figuresOf(r runRow) []namedFigure {
	figures := append(r.View.named(c.figureNames()), r.work...)
	if c.byName {
		figures = append(figures, r.byName...)
	}
	return figures
}

// judge compares after with the baseline's figure, before, by a [rule] with the tolerance for key. It returns changeUnjudged if
// before is unknown, if the user chose only other figures, or if a group has too few runs.
func (c *Comparison) judge(key string, before, after figure, newCulprit bool) (change changeKind, detail string) {
	tolerance, chosen := c.Chosen[key]
	if !chosen {
		tolerance = c.Tolerance
	}
	switch {
	case !before.known(), !chosen && !c.Gated && c.Gates():
		return changeUnjudged, ""
	case !after.known():
		return changeMissing, ""
	case c.grouped && min(len(before.members), len(after.members)) < minRuns:
		return changeUnjudged, ""
	}
	return rule{tolerance, chosen, newCulprit}.judge(before, after)
}
