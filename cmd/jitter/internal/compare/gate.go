package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/internal/units"
)

// steadyFigures are judged between single runs. The others are mostly chance there.
var steadyFigures = []string{"p50", "p99", "work.p50", "finish.p50", "finish.p99"}

// figureKeys returns the names by which figures are chosen.
func figureKeys() []string {
	keys := slices.Clone(FigureNames[:])
	for _, distribution := range workDistributions {
		for _, name := range FigureNames[:Missed] {
			keys = append(keys, distribution+"."+name)
		}
	}
	return keys
}

// Allow takes in one value of --max-regression: a share such as 10%, or a figure and its share such as p99=10%.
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

// gates reports whether a regression fails the comparison.
func (o *Options) gates() bool { return o.Gated || len(o.Chosen) > 0 }

// judge compares one figure of two runs or groups.
func (c *Comparison) judge(key string, before, after Figure) Change {
	tolerance, chosen := c.Chosen[key]
	if !chosen {
		tolerance = c.Tolerance
	}
	switch {
	case before.Value < 0:
		return Unknown
	case !chosen && !c.Gated && c.gates():
		return Unjudged
	case after.Value < 0:
		return Lost
	case c.grouped && min(len(before.runs), len(after.runs)) < leastRuns:
		return TooFew
	case c.grouped:
		result := change(before, after, tolerance, betweenGroups)
		if result == Variation && slices.Contains(steadyFigures, key) && after.Value > unprovenFactor*before.Value {
			return Unproven
		}
		return result
	case chosen:
		return change(before, after, tolerance, suspected)
	case c.isSteady(key, before, after) && len(c.unlike) > 0: // a changed setting is a likelier cause than chance
		return change(before, after, tolerance, suspected)
	case c.isSteady(key, before, after):
		return change(before, after, tolerance, throughout)
	}
	return Unjudged
}

// isSteady reports whether single runs can tell a change in this figure.
func (c *Comparison) isSteady(key string, before, after Figure) bool {
	if before.parts == nil || after.parts == nil { // only a median can do without knowing how it varies
		return strings.HasSuffix(key, "p50")
	}
	return slices.Contains(steadyFigures, key) || (c.polls && key == FigureNames[Missed])
}

// judged returns the keys of the row's figures that were judged.
func (r Row) judged() (keys []string) {
	add := func(key string, change Change) {
		if slices.Contains([]Change{Worse, Better, Same, Variation, Unproven}, change) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if r.Changes != nil {
		for i, change := range r.Changes {
			add(FigureNames[i], change)
		}
	}
	for _, w := range r.Work {
		add(w.key, w.Change)
	}
	return keys
}

// unanswered says why the gate lacks the evidence for a pass, if it does.
func (c *Comparison) unanswered() (reasons []string) {
	for _, r := range c.Rows {
		if c.grouped && r.Err == nil && len(r.Files) < leastRuns {
			reasons = append(reasons, fmt.Sprintf("%s has too few runs: %d, and a group needs %d", r.Name, len(r.Files), leastRuns))
		}
	}
	if len(reasons) > 0 {
		return reasons
	}
	for _, r := range c.Rows {
		if r.Changes == nil {
			continue
		}
		unproven := c.figuresThatAre(Unproven, r)
		if len(unproven) > 0 {
			const reason = "%s is far worse than %s in %s, but their runs overlap: add runs to both"
			reasons = append(reasons, fmt.Sprintf(reason, r.Name, c.Baseline, strings.Join(unproven, ", ")))
		}
		judged := r.judged()
		for _, key := range figureKeys() {
			if _, ok := c.Chosen[key]; ok && !slices.Contains(judged, key) {
				reasons = append(reasons, fmt.Sprintf("%s is not known for both %s and %s", key, c.Baseline, r.Name))
			}
		}
		if len(judged) == 0 && len(c.Chosen) == 0 {
			reasons = append(reasons, r.Name+" has no steady figure to judge: repeat the runs, or choose a figure, as in max=50%")
		}
	}
	return reasons
}
