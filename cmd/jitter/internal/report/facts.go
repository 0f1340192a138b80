package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// otherFigures returns labelled lines for the figures that have no column in the text report.
func otherFigures(r *jitter.Result) []term.Fact {
	return append([]term.Fact{
		{Label: "Missed", Text: worstMissed(r)},
		{Label: "Drift", Text: worstDrift(r)},
	}, overheadFacts(r)...)
}

// overheadFacts returns labelled lines for the wake-up latency, the CPU usage and the kernel's counters.
func overheadFacts(r *jitter.Result) []term.Fact {
	return []term.Fact{
		{Label: "Wake", Text: worstWake(r)},
		{Label: "Used", Text: cpuUsed(r)},
		{Label: "Counted", Text: counterSummary(r)},
	}
}

// runConditions returns labelled lines on how the run was made, and how far its figures can be trusted.
func runConditions(r *jitter.Result) []term.Fact {
	facts := []term.Fact{
		{Label: "Started", Text: startTime(r)},
		{Label: "Got", Text: obtained(r)},
		{Label: "Labels", Text: labels(r)},
		{Label: "Unseen", Text: undetectableEvents(r)},
	}
	return append(facts, labelled("Note", remarks(r))...)
}

// labelled returns a line for each of texts, all with the same label.
func labelled(label string, texts []string) (facts []term.Fact) {
	for _, text := range texts {
		facts = append(facts, term.Fact{Label: label, Text: text})
	}
	return facts
}

// unusualFacts returns the lines that the short report shows only when they are unusual: large drift, migrations or major page
// faults, unexplained gaps, and system management interrupts.
func unusualFacts(r *jitter.Result) (facts []term.Fact) {
	drifted := func(t jitter.Thread) bool { // the drift exceeds the p99 of latency
		return t.Drift.Known() && max(t.Drift, -t.Drift) > t.Latency.P99
	}
	if slices.ContainsFunc(r.Threads, drifted) {
		facts = append(facts, term.Fact{Label: "Drift", Text: worstDrift(r)})
	}
	movedOrPaged := func(t jitter.Thread) bool {
		return t.Usage != nil && (t.Usage.Migrations.Positive() || t.Usage.MajorFaults.Positive())
	}
	if slices.ContainsFunc(r.Threads, movedOrPaged) {
		facts = append(facts, term.Fact{Label: "Counted", Text: counterSummary(r)})
	}
	return append(facts, labelled("Note", []string{unexplainedRemark(r), smiRemark(r, 1)})...)
}

// overheadSummary returns overheadFacts as a paragraph.
func overheadSummary(r *jitter.Result) string {
	var sentences []string
	for _, fact := range overheadFacts(r) {
		if fact.Text != "" {
			sentences = append(sentences, fact.Label+": "+fact.Text+".")
		}
	}
	return strings.Join(sentences, " ")
}

// startTime returns the date and time at which the run started, or "" if that is unknown.
func startTime(r *jitter.Result) string {
	if r.Start.IsZero() {
		return ""
	}
	return r.Start.UTC().Format("2006-01-02 15:04:05 UTC")
}

// worstMissed returns a phrase with the highest percentage of deadlines that any thread missed, or "" if none was missed.
func worstMissed(r *jitter.Result) (text string) {
	var worst float64
	for i := range r.Threads {
		t := &r.Threads[i]
		if !t.Missed.Positive() {
			continue
		}
		share := float64(t.Missed) / float64(t.Deadlines())
		if share > worst {
			worst = share
			text = missedPercent(t) + " of the deadlines" + worstThreadSuffix(r, t)
		}
	}
	return text
}

// worstDrift returns a phrase with the thread drift that is farthest from zero, or "" if no drift is known.
func worstDrift(r *jitter.Result) (text string) {
	worst := jitter.Nanos(-1)
	for i := range r.Threads {
		t := &r.Threads[i]
		size := max(t.Drift, -t.Drift)
		if t.Drift.Known() && size > worst {
			worst = size
			text = t.Drift.String() + worstThreadSuffix(r, t)
		}
	}
	return text
}

// worstThreadSuffix returns the words that follow a figure to say that it comes from t, the worst of r's threads. It returns "" if
// r has only one thread.
func worstThreadSuffix(r *jitter.Result, t *jitter.Thread) string {
	if len(r.Threads) == 1 {
		return ""
	}
	return " at worst, on " + t.Name
}

// worstWake returns a phrase with the p50, p99 and maximum of wake-up latency (wake-up time minus the time that the timer was armed
// for). Each figure is the highest among r's threads, so the three may come from different threads. It returns "" if no wake-up
// latency was measured, or if the main table already shows it.
func worstWake(r *jitter.Result) string {
	var p50, p99, worst jitter.Nanos
	for _, t := range r.Threads {
		if t.Wake.Count > 0 {
			p50 = max(p50, t.Wake.P50)
			p99 = max(p99, t.Wake.P99)
			worst = max(worst, t.Wake.Max)
		}
	}
	if !worst.Positive() || mainDistribution(r) == "wake" {
		return ""
	}
	text := fmt.Sprintf("p50 %s, p99 %s, max %v", term.Figure(p50), term.Figure(p99), worst)
	if len(r.Threads) > 1 {
		text += " at worst"
	}
	return text
}

// cpuUsed returns a phrase with the process's CPU usage. It returns "" if that is unknown, or if the threads never slept.
func cpuUsed(r *jitter.Result) string {
	if !sleeps(r) || !r.CPUTime.Known() || !r.Duration.Positive() {
		return ""
	}
	return term.Percent(float64(r.CPUTime), float64(r.Duration)) + " of a CPU" + styleOf(r).cpuUsageSuffix
}

// undetectableEvents returns a phrase on how rare an event the run may have missed. It uses the rule of three: an event that did
// not occur in n trials has, with 95% confidence, a probability below 3/n.
func undetectableEvents(r *jitter.Result) string {
	const ruleOfThree = 3
	cycles := jitter.Count(jitter.Unknown)
	for _, t := range r.Threads {
		cycles = min(cycles, t.Cycles)
	}
	if !cycles.Known() || cycles/ruleOfThree < 2 {
		return "any rare event, as the run is too short or its count is unknown"
	}
	if !sleeps(r) && r.Duration.Known() {
		return "events rarer than once in " + term.Length(r.Duration/ruleOfThree)
	}
	s := fmt.Sprintf("events rarer than 1 in %v cycles", cycles/ruleOfThree)
	if r.Duration.Known() {
		s += fmt.Sprintf(" (once in %s)", term.Length(r.Duration/ruleOfThree))
	}
	return s
}
