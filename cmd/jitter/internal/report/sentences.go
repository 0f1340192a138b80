package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

// title returns the report's title, which says what was measured and on which machine.
func title(r *jitter.Result) string {
	s := styleOf(r).title(r)
	host := r.Machine["host"]
	if host != "" {
		s += fmt.Sprintf(" on %s, Linux %s", host, r.Machine["kernel"])
	}
	return s
}

// shownSettings lists the settings that [obtained] shows, in order.
var shownSettings = []string{
	"method", "policy", "priority", "slack", "slice", "spin", "phase", "work",
	"cstates", "exit-latency", "memory", "trace", "load", "load-cpus", "profile",
}

// obtained returns the settings that the run really had, as key=value words. They may differ from the requested settings if the
// kernel refused one. The default method, and settings that had no effect, are left out.
func obtained(r *jitter.Result) string {
	var parts []string
	for _, key := range shownSettings {
		value := r.Obtained[key]
		if value == "0s" {
			value = "0"
		}
		isDefault := (key == "method" && value == string(jitter.Absolute)) || (key == "priority" && value == "0")
		onlyForSleep := key == "slack" && !sleeps(r)
		if value != "" && !isDefault && !onlyForSleep {
			parts = append(parts, key+"="+value)
		}
	}
	if len(r.Threads) > 0 && pollingOf(&r.Threads[0]).Counter != "" {
		parts = append(parts, "counter="+r.Threads[0].Polling.Counter)
	}
	return strings.Join(parts, " ")
}

func labels(r *jitter.Result) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		parts = append(parts, key+"="+r.Labels[key])
	}
	return strings.Join(parts, " ")
}

// remarks returns the notes of r, followed by other caveats that a reader needs in order to trust the figures.
func remarks(r *jitter.Result) []string {
	notes := slices.Clone(r.Notes)
	if r.Setup.CStates == jitter.Hold && sleeps(r) {
		notes = append(notes, "This run held /dev/cpu_dma_latency; other programs may wake later.")
	}
	idle := idleRemark(r)
	if idle != "" {
		notes = append(notes, idle)
	}
	ranOwnThreads := r.Setup.CStates != "" // only a run of jitter's own threads records what it did about idle states
	if ranOwnThreads && r.Obtained["load"] == "" {
		notes = append(notes, "There was no --load. An idle run proves little: spikes come with load.")
	}
	var rests, dropped jitter.Count
	for _, t := range r.Threads {
		rests += t.Rests.OrZero()
		dropped += t.Dropped.OrZero()
	}
	if rests > 0 {
		notes = append(notes, fmt.Sprintf("These settings left a real-time thread almost no sleep, "+
			"so it was made to rest for 1ms, %v times. The figures include those rests.", rests))
	}
	if dropped > 0 {
		notes = append(notes, fmt.Sprintf("%v samples were dropped before the collector got to them. "+
			"Counts and maxima include them; percentiles do not.", dropped))
	}
	return notes
}

// limitFindings returns the verdict of each limit, with a sentence on it.
func limitFindings(r *jitter.Result) (list []term.Finding) {
	for _, j := range r.Limits {
		list = append(list, term.Finding{Verdict: j.Verdict, Text: j.String()})
	}
	return list
}

// findings returns the reasons for the verdict.
func findings(r *jitter.Result) []term.Finding {
	list := append(limitFindings(r), incompleteLimitHints(r)...)
	if r.Ending != jitter.Complete {
		list = append(list, term.Finding{Verdict: jitter.Incomplete, Text: incompleteReason(r)})
	}
	t := result.Unmeasured(r)
	switch {
	case t == nil:
	case t.Unaccounted != "":
		list = append(list, term.Finding{Verdict: jitter.Incomplete, Text: t.Name + " " + t.Unaccounted})
	case t.Unfinished > 0:
		text := fmt.Sprintf("the work for %v deadlines on %s did not finish, so their times are lower bounds", t.Unfinished, t.Name)
		list = append(list, term.Finding{Verdict: jitter.Incomplete, Text: text})
	default:
		list = append(list, term.Finding{Verdict: jitter.Incomplete, Text: styleOf(r).noCycleReason + " on " + t.Name})
	}
	return list
}

// incompleteReason returns a phrase on why r did not run to completion.
func incompleteReason(r *jitter.Result) string {
	switch r.Ending {
	case jitter.Running:
		return "the run had not ended after " + term.Length(r.Duration)
	case jitter.Interrupted, jitter.Broke:
		return "the run was cut short after " + term.Length(r.Duration)
	case jitter.Disturbed:
		return "the run was disturbed; the notes say how"
	case jitter.Doubtful:
		return "the file may not show the whole run; the notes say why"
	}
	return fmt.Sprintf("the run ended in a way that this jitter does not know: %.40q", r.Ending)
}
