package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// judgedLabel starts the line that [judgedThreads] returns.
const judgedLabel = "  Judged  "

// judgedThreads returns a phrase that lists which of a watched program's threads are judged, and which are not. It describes the
// limits that name no thread, such as max=1ms.
func judgedThreads(r *jitter.Result) string {
	var judged, helpers, unmeasured []string
	for _, t := range r.Threads {
		switch {
		case t.Helper:
			helpers = append(helpers, t.Name)
		case t.Cycles > 0:
			judged = append(judged, t.Name)
		case t.Unaccounted != "":
			unmeasured = append(unmeasured, t.Name)
		}
	}
	parts := []string{cmp.Or(firstFew(judged), "none")}
	if len(unmeasured) > 0 {
		parts = append(parts, "could not be measured: "+firstFew(unmeasured))
	}
	if len(r.Program.IdleRealTime) > 0 {
		parts = append(parts, "real-time, but without cycles: "+firstFew(r.Program.IdleRealTime))
	}
	if len(helpers) > 0 {
		parts = append(parts, "not judged: "+firstFew(helpers))
	}
	return strings.Join(parts, "; ")
}

// incompleteLimitHints returns a hint for each watched thread on which a limit could not be judged. The hint says why, and which
// flag would allow a verdict.
func incompleteLimitHints(r *jitter.Result) (list []term.Finding) {
	var hinted []string // the names of the threads that already have a hint
	for _, j := range r.Limits {
		i := slices.IndexFunc(r.Threads, func(t jitter.Thread) bool { return t.Name == j.Thread })
		if j.Verdict != jitter.Incomplete || i < 0 || slices.Contains(hinted, j.Thread) {
			continue
		}
		text := incompleteLimitHint(j.Limit, &r.Threads[i])
		if text != "" {
			hinted = append(hinted, j.Thread)
			list = append(list, term.Finding{Verdict: jitter.Incomplete, Text: text})
		}
	}
	return list
}

// incompleteLimitHint returns the hint for the limit l, which could not be judged on t. It returns "" if there is no hint, or if
// [findings] already gives the reason.
func incompleteLimitHint(l jitter.Limit, t *jitter.Thread) string {
	distribution, _ := l.Bound() // "" for a limit on a count, such as missed
	switch {
	case t.Watched == nil || t.Cycles == 0:
	case t.Unaccounted != "" && t.Helper:
		return t.Name + " " + t.Unaccounted
	case t.Unaccounted != "":
	case dependsOnStarted(distribution, t):
		const text = "%s leaves work to new threads, which ended up to %v after its cycles fell due: " +
			"to judge it without them, choose it with --thread"
		return fmt.Sprintf(text, t.Name, t.Watched.StartedFinish)
	case hasDeadlines(t) && t.Unseen > 0:
		const text = "%s may have been %v late in cycles that the trace does not show in full: " +
			"watch it again, with --pid if they were its start"
		return fmt.Sprintf(text, t.Name, t.UnseenMax)
	case hasDeadlines(t):
	case distribution == "":
		return t.Name + " has no deadlines that the kernel knows of: give --period NAME=TIME, or choose other threads with --thread"
	case distribution == "latency" && t.Finish != nil && t.Finish.Max.Known():
		const text = "%s has no deadlines that the kernel knows of, and its cycles took up to %v: give --period NAME=TIME, " +
			"limit wake.max or finish.max, or choose other threads with --thread"
		return fmt.Sprintf(text, t.Name, t.Finish.Max)
	}
	return ""
}

// dependsOnStarted reports whether the threads that t started raise the bound for a limit on distribution, which is "" for a count.
func dependsOnStarted(distribution string, t *jitter.Thread) bool {
	if t.Finish == nil || t.Watched.StartedFinish <= max(t.Finish.Max, 0) {
		return false
	}
	if hasDeadlines(t) {
		return distribution == "work" || distribution == "finish" || distribution == ""
	}
	return distribution == "work" || distribution == "finish" || distribution == "latency"
}
