package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

const judgedLabel = "  Judged  "

// judgedThreads says which of a watched program's threads the limits without a name judge, and which they leave out.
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

// unsettledFindings names, once per thread, the flag that would decide a limit left incomplete by unknown deadlines.
func unsettledFindings(r *jitter.Result) (list []term.Finding) {
	var told []string
	for _, j := range r.Limits {
		i := slices.IndexFunc(r.Threads, func(t jitter.Thread) bool { return t.Name == j.Thread })
		if j.Verdict != jitter.Incomplete || i < 0 || slices.Contains(told, j.Thread) {
			continue
		}
		text := unsettledBy(j.Limit, &r.Threads[i])
		if text != "" {
			told = append(told, j.Thread)
			list = append(list, term.Finding{Verdict: jitter.Incomplete, Text: text})
		}
	}
	return list
}

func unsettledBy(l jitter.Limit, t *jitter.Thread) string {
	of, _ := l.Bound()
	switch {
	case t.Watched == nil || t.Cycles == 0:
	case t.Unaccounted != "" && t.Helper:
		return t.Name + " " + t.Unaccounted
	case t.Unaccounted != "":
	case isLoop(t) && t.Unseen > 0:
		const text = "%s may have been %v late in cycles that the trace does not show in full: " +
			"watch it again, with --pid if they were its start"
		return fmt.Sprintf(text, t.Name, t.UnseenMax)
	case isLoop(t):
	case of == "":
		return t.Name + " has no deadlines that the kernel knows of: give --period NAME=TIME, or choose other threads with --thread"
	case of == "latency" && t.Finish != nil && t.Finish.Max.Known():
		const text = "%s has no deadlines that the kernel knows of, and its cycles took up to %v: give --period NAME=TIME, " +
			"limit wake.max or finish.max, or choose other threads with --thread"
		return fmt.Sprintf(text, t.Name, t.Finish.Max)
	}
	return ""
}
