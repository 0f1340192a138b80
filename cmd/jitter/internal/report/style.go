package report

import (
	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/jitter"
)

// A style says how a result is worded and laid out, which depends on its sampling.
type style struct {
	title    func(*jitter.Result) string // what was measured, and for how long
	latency  string                      // the report's name for the latency distribution
	cycles   string                      // a format for the number of spikes, if every sample on record is one
	noCycle  string                      // says that a thread has no sample
	span     string                      // what a spike reaches over
	usedBy   string                      // follows the use of the CPU, if that is not the measured threads' own
	timeline string                      // what the chart over time shows

	// The columns of the table of threads.
	screenColumns, textColumns, pageColumns, liveColumns func(*jitter.Result) []column
	// coverage, if set, names the CPUs in place of those to which threads were pinned.
	coverage func(*jitter.Result) string
	// progressCounts words what went wrong so far, such as the missed deadlines, for a line in a log.
	progressCounts func(*jitter.Result) string
	// sections, if set, adds the method's own sections to a page.
	sections func(*plot.Page, *jitter.Result)
	// workRows is the table of threads that follows the main one.
	workRows func(*jitter.Result) [][]string
	// extraAdvice, if set, returns advice that comes after the advice on the culprits.
	extraAdvice func(*jitter.Result) []string
	// remedy, if set, comes before the common advice. It returns "" where the common advice applies.
	remedy func(*jitter.Result, jitter.Culprit) string
	// unrankedCulprits, if set, returns culprits that need advice whatever their rank, and even below the ranking's threshold.
	unrankedCulprits func(*jitter.Result) []jitter.Culprit

	loop audit.Loop // slack, idle states and the use of the CPU are reported only for a loop that sleeps
}

// styleOf chooses the style of a result. Most methods, and most other tools, sleep until a deadline.
func styleOf(r *jitter.Result) style {
	switch {
	case r.Sampling.Gaps:
		return pollStyle()
	case r.Sampling.Watched:
		return watchStyle()
	}
	return deadlineStyle()
}

func sleeps(r *jitter.Result) bool { return styleOf(r).loop == audit.Sleeps }

// mainDistribution is latency, unless the result has only wake, or has threads of both kinds.
func mainDistribution(r *jitter.Result) string {
	switch {
	case r.Sampling.Watched:
		return "lateness"
	case len(r.Threads) > 0 && !r.Threads[0].Latency.Count.Known():
		return "wake"
	}
	return "latency"
}

// heading returns what a report calls the named distribution.
func heading(r *jitter.Result, distribution string) string {
	if distribution == "latency" {
		return styleOf(r).latency
	}
	return distribution
}
