package compare

import (
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// maxFindings is how many findings about single runs are listed. More would push the table off the screen.
const maxFindings = 20

// Overall returns the verdict on the limits and the regression together.
func (c *Comparison) Overall() jitter.Verdict {
	if c.Gates() {
		return c.verdict.Worse(c.regression)
	}
	return c.verdict
}

// findings returns the reasons for the verdict, the worst first, and the files that could not be read.
func (c *Comparison) findings() (list []term.Finding) {
	add := func(v jitter.Verdict, format string, args ...any) {
		list = append(list, term.Finding{Verdict: v, Text: fmt.Sprintf(format, args...)})
	}
	for _, r := range c.rows {
		switch {
		case r.Err != nil:
			add(jitter.Incomplete, "%v", r.Err)
		case (len(c.Limits) > 0 && r.Verdict != jitter.Pass) || !r.Complete:
			add(r.Verdict.Worse(jitter.Incomplete), "%s: %s", r.Name, r.Reason)
		}
	}
	if c.Gates() {
		list = append(list, c.reasons...)
	}
	slices.SortStableFunc(list, func(a, b term.Finding) int { return worseVerdictFirst(a.Verdict, b.Verdict) })
	if len(list) > maxFindings {
		omitted := list[maxFindings:]
		list = list[:maxFindings]
		add(omitted[0].Verdict, "and %d more", len(omitted))
	}
	counts, runs := c.countVerdicts()
	if len(c.Limits) > 0 {
		add(c.verdict, "%d of %d runs pass the limits; %d fail, and %d are incomplete or missing",
			counts[jitter.Pass], runs, counts[jitter.Fail], counts[jitter.Incomplete])
	}
	if len(c.Limits) == 0 && c.Overall() == jitter.Pass && counts[jitter.Fail] > 0 {
		add(jitter.Pass, "some run failed the limits that it was saved with, but only --limit judges limits here")
	}
	return list
}

// countVerdicts returns the number of runs with each verdict, and the total. Each run of a group counts separately.
func (c *Comparison) countVerdicts() (counts map[jitter.Verdict]int, total int) {
	counts = map[jitter.Verdict]int{}
	for _, r := range c.rows {
		runs := r.singleRuns()
		for _, run := range runs {
			counts[run.Verdict]++
		}
		total += len(runs)
	}
	return counts, total
}

func worseVerdictFirst(a, b jitter.Verdict) int {
	switch {
	case a == b:
		return 0
	case a.Worse(b) == a:
		return -1
	}
	return 1
}
