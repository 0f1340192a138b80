package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// A cure is a remedy, and the culprits of one cause that it is for.
type cure struct {
	cause  jitter.Cause
	names  []string
	remedy string
}

func (c cure) String() string {
	if len(c.names) == 0 {
		return fmt.Sprintf("%s: %s", c.cause, c.remedy)
	}
	return fmt.Sprintf("%s (%s): %s", c.cause, firstFew(c.names), c.remedy)
}

// advice says what would help against each of the first so many culprits. Those that have the same remedy share it.
func advice(r *jitter.Result, spikes []placedSpike, most int) (lines []string) {
	const longestName = 24 // columns; the table has the rest
	own := styleOf(r).ownAdvice
	if own != nil {
		lines = own(r)
	}
	var cures []cure
	for _, c := range advised(r, spikes, most) {
		if c.Cause == jitter.CauseSlack && slices.ContainsFunc(lines, func(line string) bool { return strings.HasSuffix(line, slackRemedy) }) {
			continue
		}
		text := remedy(r, c)
		i := slices.IndexFunc(cures, func(known cure) bool { return known.cause == c.Cause && known.remedy == text })
		if i < 0 {
			i = len(cures)
			cures = append(cures, cure{cause: c.Cause, remedy: text})
		}
		name := term.Clip(c.Name, longestName)
		if name != "" && !slices.Contains(cures[i].names, name) {
			cures[i].names = append(cures[i].names, name)
		}
	}
	for _, c := range cures {
		lines = append(lines, c.String())
	}
	hint := tracingHint(r, spikes)
	if hint != "" {
		lines = append(lines, hint)
	}
	return lines
}

// advised returns the culprits that get advice. Without a ranking, it goes by the worst spike of a run that did not pass.
func advised(r *jitter.Result, spikes []placedSpike, most int) (culprits []jitter.Culprit) {
	switch {
	case r.Ranking != nil:
		culprits = r.Ranking.Culprits[:min(len(r.Ranking.Culprits), most)]
	case len(spikes) > 0 && r.Verdict != jitter.Pass:
		culprits = []jitter.Culprit{{Cause: spikes[0].Cause, Name: spikes[0].Culprit}}
	}
	unranked := styleOf(r).unranked
	if unranked == nil {
		return culprits
	}
	return slices.Concat(culprits, unranked(r))
}

// tracingHint says what tracing would add to a run that turned it off. One that was refused it has a note that says so.
func tracingHint(r *jitter.Result, spikes []placedSpike) string {
	unexplained := slices.ContainsFunc(spikes, func(s placedSpike) bool { return s.Cause == jitter.CauseUnknown })
	turnedOff := jitter.Trace(r.Asked["trace"]) == jitter.TraceOff
	if !turnedOff || len(r.Setup.CPUs) == 0 || !unexplained {
		return ""
	}
	return "With --trace on, as root, the kernel's record would explain the unknown spikes."
}
