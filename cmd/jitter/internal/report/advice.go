package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// A remedyGroup is one line of advice: a remedy, and the culprits of one cause that it applies to.
type remedyGroup struct {
	summary string // a sentence on a single culprit; if set, it is printed in place of cause and names
	cause   jitter.Cause
	names   []string // the culprits' names
	remedy  string   // what the user can do about these culprits
}

func (g remedyGroup) String() string {
	if g.summary != "" {
		return g.summary + ". " + g.remedy
	}
	if len(g.names) == 0 {
		return fmt.Sprintf("%s: %s", g.cause, g.remedy)
	}
	return fmt.Sprintf("%s (%s): %s", g.cause, firstFew(g.names), g.remedy)
}

// advice returns lines that say what would help against the first maxCulprits culprits of r. Culprits with the same remedy share a
// line. spikes is the result of [worstSpikes].
func advice(r *jitter.Result, spikes []threadSpike, maxCulprits int) (lines []string) {
	const maxNameWidth = 24 // in terminal columns; the table of culprits has more room for a name
	var styleAdvice []string
	if styleOf(r).extraAdvice != nil {
		styleAdvice = styleOf(r).extraAdvice(r)
	}
	isAboutSlack := func(line string) bool { return strings.HasSuffix(line, slackRemedy) }
	var groups []remedyGroup
	for _, c := range culpritsToAdviseOn(r, spikes, maxCulprits) {
		if c.Cause == jitter.CauseSlack && slices.ContainsFunc(styleAdvice, isAboutSlack) {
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
	for _, g := range groups {
		lines = append(lines, g.String())
	}
	lines = append(lines, styleAdvice...)
	hint := tracingHint(r, spikes)
	if hint != "" {
		lines = append(lines, hint)
	}
	return lines
}

// culpritsToAdviseOn returns the first maxCulprits culprits of r's ranking, followed by the style's unranked culprits. If r has no
// ranking and did not pass, the culprit of the worst spike is used instead of the ranking.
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

// tracingHint returns a sentence that suggests tracing, if the user turned it off and some spikes are unexplained. Otherwise it
// returns "". If the kernel refused tracing, a note of r already says so.
func tracingHint(r *jitter.Result, spikes []threadSpike) string {
	unexplained := slices.ContainsFunc(spikes, func(s threadSpike) bool { return s.Cause == jitter.CauseUnknown })
	turnedOff := jitter.Trace(r.Asked["trace"]) == jitter.TraceOff
	if !turnedOff || len(r.Setup.CPUs) == 0 || !unexplained {
		return ""
	}
	return "With --trace on, as root, the kernel's record would explain the unknown spikes."
}
