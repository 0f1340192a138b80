package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/internal/units"
)

// figureKeys returns the names by which figures are chosen.
func figureKeys() []string {
	keys := slices.Clone(kindNames[:])
	for _, distribution := range workDistributions {
		for _, name := range kindNames[:missedShare] {
			keys = append(keys, distribution+"."+name)
		}
	}
	return keys
}

// Allow parses one value of --max-regression: a share such as 10%, or a figure and its share such as p99=10%.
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

// An outcome sets one figure beside the baseline's.
type outcome struct {
	Name          string
	Before, After float64 // or unknown
	Change        changeKind

	key    string // by which the figure is chosen
	kind   int    // an index into kindNames
	detail string // shows the rise, if Before and After do not
}

// outcomes compares each of the baseline's figures with the one of that name in r.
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

// figuresOf returns the figures of the row's view and of its work, and then any of each of its threads.
func (c *Comparison) figuresOf(r runRow) []namedFigure {
	figures := append(r.View.named(c.figureNames()), r.work...)
	if c.byName {
		figures = append(figures, r.byName...)
	}
	return figures
}

// judge applies the rule to one figure, if it is asked for and can be judged.
func (c *Comparison) judge(key string, before, after figure, newCulprit bool) (change changeKind, detail string) {
	tolerance, chosen := c.Chosen[key]
	if !chosen {
		tolerance = c.Tolerance
	}
	switch {
	case !before.known(), !chosen && !c.Gated && c.Gates():
		return changeUnjudged, ""
	case !after.known():
		return changeLost, ""
	case c.grouped && min(len(before.members), len(after.members)) < minRuns:
		return changeUnjudged, ""
	}
	return rule{tolerance, chosen, newCulprit}.judge(before, after)
}
