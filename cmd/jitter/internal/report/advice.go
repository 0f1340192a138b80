package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// A remedyGroup is a remedy, and the culprits of one cause that it applies to.
type remedyGroup struct {
	summary string // of a single culprit, in place of its cause and name
	cause   jitter.Cause
	names   []string
	remedy  string
}

func (c remedyGroup) String() string {
	if c.summary != "" {
		return c.summary + ". " + c.remedy
	}
	if len(c.names) == 0 {
		return fmt.Sprintf("%s: %s", c.cause, c.remedy)
	}
	return fmt.Sprintf("%s (%s): %s", c.cause, firstFew(c.names), c.remedy)
}

// advice says what would help against each of the first maxCulprits culprits. Culprits with the same remedy share a line.
func advice(r *jitter.Result, spikes []threadSpike, maxCulprits int) (lines []string) {
	const maxNameWidth = 24 // columns; the table has the rest
	var own []string
	if styleOf(r).extraAdvice != nil {
		own = styleOf(r).extraAdvice(r)
	}
	var groups []remedyGroup
	for _, c := range culpritsToAdviseOn(r, spikes, maxCulprits) {
		if c.Cause == jitter.CauseSlack && slices.ContainsFunc(own, func(line string) bool { return strings.HasSuffix(line, slackRemedy) }) {
			continue
		}
		text := remedy(r, c)
		if c.Summary != "" {
			groups = append(groups, remedyGroup{summary: c.Summary, remedy: text})
			continue
		}
		i := slices.IndexFunc(groups, func(known remedyGroup) bool { return known.cause == c.Cause && known.remedy == text })
		if i < 0 {
			i = len(groups)
			groups = append(groups, remedyGroup{cause: c.Cause, remedy: text})
		}
		name := term.Clip(c.Name, maxNameWidth)
		if name != "" && !slices.Contains(groups[i].names, name) {
			groups[i].names = append(groups[i].names, name)
		}
	}
	for _, c := range groups {
		lines = append(lines, c.String())
	}
	lines = append(lines, own...)
	hint := tracingHint(r, spikes)
	if hint != "" {
		lines = append(lines, hint)
	}
	return lines
}

// culpritsToAdviseOn returns the first maxCulprits of the ranking, and the style's unranked culprits.
// Without a ranking, it goes by the worst spike of a run that did not pass.
func culpritsToAdviseOn(r *jitter.Result, spikes []threadSpike, maxCulprits int) (culprits []jitter.Culprit) {
	if r.Sampling.Watched && r.Verdict != jitter.Fail { // no culprit has broken a limit
		maxCulprits = 1
	}
	switch {
	case r.Ranking != nil:
		culprits = r.Ranking.Culprits[:min(len(r.Ranking.Culprits), maxCulprits)]
	case len(spikes) > 0 && r.Verdict != jitter.Pass:
		culprits = []jitter.Culprit{{Cause: spikes[0].Cause, Name: spikes[0].Culprit}}
	}
	unrankedCulprits := styleOf(r).unrankedCulprits
	if unrankedCulprits == nil {
		return culprits
	}
	return slices.Concat(culprits, unrankedCulprits(r))
}

// tracingHint says what tracing would add to a run that turned it off. If the kernel refused tracing, a note already says so.
func tracingHint(r *jitter.Result, spikes []threadSpike) string {
	unexplained := slices.ContainsFunc(spikes, func(s threadSpike) bool { return s.Cause == jitter.CauseUnknown })
	turnedOff := jitter.Trace(r.Asked["trace"]) == jitter.TraceOff
	if !turnedOff || len(r.Setup.CPUs) == 0 || !unexplained {
		return ""
	}
	return "With --trace on, as root, the kernel's record would explain the unknown spikes."
}
