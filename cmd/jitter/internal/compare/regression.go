package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// judgeRegression sets c.regression and c.reasons. The verdict is the worst that any reason gives, so a regression between
// comparable runs fails even if other figures are unknown. The first row must be the baseline.
func (c *Comparison) judgeRegression() {
	c.regression = jitter.Pass
	if len(c.mismatches) > 0 || len(c.rows) < 2 {
		c.addReason(jitter.Incomplete, "a regression can be told only between comparable runs")
		return
	}
	for _, r := range c.rows {
		c.checkEvidence(r)
	}
	for _, r := range c.rows[1:] {
		c.judgeRow(r)
	}
	if c.regression != jitter.Pass {
		return
	}
	for _, r := range c.rows[1:] {
		c.explainPass(r)
	}
}

// addReason adds a formatted reason to c.reasons, and makes c.regression at least as bad as v.
func (c *Comparison) addReason(v jitter.Verdict, format string, args ...any) {
	c.regression = c.regression.Worse(v)
	c.reasons = append(c.reasons, term.Finding{Verdict: v, Text: fmt.Sprintf(format, args...)})
}

// checkEvidence makes the comparison incomplete if r lacks data that could show a regression.
func (c *Comparison) checkEvidence(r runRow) {
	switch {
	case r.Err != nil || !r.Complete: // findings reports such a run, with or without --max-regression
		c.regression = c.regression.Worse(jitter.Incomplete)
	case r.View == nil:
		c.addReason(jitter.Incomplete, "%s has no figures of %s", r.Name, c.heading())
	case c.grouped && len(r.Files) < minRuns:
		c.addReason(jitter.Incomplete, "%s has too few runs: %d, and a group needs %d", r.Name, len(r.Files), minRuns)
	case c.Gated && len(c.Chosen) == 0 && (!r.View.Figures[p50].known() || !r.View.Figures[p99].known()):
		c.addReason(jitter.Incomplete, "the p50 or p99 of %s is not known: choose a figure that is, as in max=50%%", r.Name)
	case c.Gated && c.polls && !r.View.Figures[missedShare].known() && len(c.Chosen) == 0:
		c.addReason(jitter.Incomplete, "the time that %s lost is not known: choose a figure that is, as in max=50%%", r.Name)
	}
}

// judgeRow adds a reason for each way in which r is worse than the baseline, or may be worse.
func (c *Comparison) judgeRow(r runRow) {
	worse := r.describe(changeWorse)
	if worse != "" {
		c.addReason(jitter.Fail, "%s is worse than %s in %s", r.Name, c.baseline, worse)
	}
	advice := fmt.Sprintf("compare directories of %d runs or more", minRuns)
	if c.grouped {
		advice = "measure both again, with more runs"
	}
	for _, culprit := range r.Culprits {
		if !culprit.Regression || (c.Gates() && !c.Gated) {
			continue
		}
		text := fmt.Sprintf("%s keeps delaying %s: %.0f spikes of up to %s, against %.0f in %s",
			culprit.Key, r.Name, culprit.After.Spikes, nanosCell(culprit.After.Worst), culprit.Before.Spikes, c.baseline)
		if culprit.Significant || worse != "" {
			c.addReason(jitter.Fail, "%s", text)
		} else { // some of a machine's own tasks come and go between runs
			c.addReason(jitter.Incomplete, "%s. That needs more runs to tell from chance: %s", text, advice)
		}
	}
	unproven := r.describe(changeUnproven)
	if unproven != "" {
		const text = "%s is above %s in %s. That needs more runs to tell from chance or drift: %s"
		c.addReason(jitter.Incomplete, text, r.Name, c.baseline, unproven, advice)
	}
	missing := r.describe(changeMissing)
	if missing != "" {
		c.addReason(jitter.Incomplete, "%s does not show %s, which %s does", r.Name, missing, c.baseline)
	}
	for _, key := range figureKeys() {
		_, chosen := c.Chosen[key]
		judged := func(o outcome) bool { return o.key == key && isKnown(o.Before) }
		if chosen && len(r.Outcomes) > 0 && !slices.ContainsFunc(r.Outcomes, judged) {
			c.addReason(jitter.Incomplete, "%s is not known for both %s and %s", key, c.baseline, r.Name)
		}
	}
}

// explainPass adds reasons that say why each judged figure of r passes.
func (c *Comparison) explainPass(r runRow) {
	var within, higher, brief []string
	for _, o := range r.Outcomes {
		switch {
		case o.Change == changeUnjudged:
		case o.Change == changeVariation && o.detail != "":
			brief = append(brief, o.String())
		case o.Change == changeVariation && o.After > o.Before:
			higher = append(higher, o.String())
		default:
			within = append(within, o.Name)
		}
	}
	if len(within) > 0 {
		c.addReason(jitter.Pass, "%s is within the tolerance of %s, or better, in %s", r.Name, c.baseline, listFigures(within))
	}
	if len(higher) > 0 {
		c.addReason(jitter.Pass, "%s is higher in %s, but equal runs can differ as much", r.Name, listFigures(higher))
	}
	if len(brief) > 0 {
		const reason = "%s is far higher in %s, but only for a moment. To fail on that, choose the figure, as in max=50%%, or set a --limit."
		c.addReason(jitter.Pass, reason, r.Name, listFigures(brief))
	}
}

// listFigures joins the first few of the figures, and counts the rest.
func listFigures(figures []string) string {
	const maxListed = 13 // the number of figures of one thread
	if len(figures) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(figures[:maxListed], ", "), len(figures)-maxListed)
	}
	return strings.Join(figures, ", ")
}

// describe lists the row's figures whose Change equals wanted.
func (r runRow) describe(wanted changeKind) string {
	var list []string
	for _, o := range r.Outcomes {
		if o.Change == wanted {
			list = append(list, o.String())
		}
	}
	return listFigures(list)
}

// String names the figure, with the values that show its change.
func (o outcome) String() string {
	switch {
	case o.detail != "":
		return fmt.Sprintf("%s (%s)", o.Name, o.detail)
	case !isKnown(o.After):
		return o.Name
	}
	return fmt.Sprintf("%s (%s)", o.Name, fromTo(o.kind, o.Before, o.After))
}
