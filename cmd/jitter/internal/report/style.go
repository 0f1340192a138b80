package report

import (
	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/jitter"
)

// A style holds the wording and the table columns that depend on the kind of run. There are three styles: [deadlineStyle],
// [pollStyle] and [watchStyle].
type style struct {
	// title returns what was measured, and for how long.
	title func(*jitter.Result) string
	// latencyName is the report's name for the latency distribution.
	latencyName string
	// allSpikesHeading heads a ranking whose threshold is 0, so that every recorded sample is a spike. Its %v is their number.
	allSpikesHeading string
	// noCycleReason is the reason for an incomplete verdict when a thread has no samples.
	noCycleReason string
	// spikeExtent is a phrase on where a spike begins and ends.
	spikeExtent string
	// cpuUsageSuffix follows the CPU usage to say whose it is. It is "" if the measuring threads used that CPU time.
	cpuUsageSuffix string
	// timelineSubject names what the chart over time shows, such as "The worst latency".
	timelineSubject string

	// These return the columns of the main thread table for [Text], [Verbose], [HTML] and [Frame], in that order.
	screenColumns, textColumns, pageColumns, liveColumns func(*jitter.Result) []column
	// coverage, if set, returns a phrase on the CPUs that the verdict covers. The default lists the CPUs of the pinned threads.
	coverage func(*jitter.Result) string
	// progressCounts returns the counts for a [Heartbeat] line, such as the deadlines missed so far.
	progressCounts func(*jitter.Result) string
	// addSections, if set, adds the HTML sections that only this kind of run has.
	addSections func(*plot.Page, *jitter.Result)
	// workRows returns the table of work times, which follows the main thread table.
	workRows func(*jitter.Result) [][]string
	// extraAdvice, if set, returns advice that comes after the advice on the culprits.
	extraAdvice func(*jitter.Result) []string
	// remedy, if set, returns advice against a culprit in place of [commonRemedy]. It returns "" where commonRemedy applies.
	remedy func(*jitter.Result, jitter.Culprit) string
	// unrankedCulprits, if set, returns culprits that need advice whatever their rank, and even below the ranking's threshold.
	unrankedCulprits func(*jitter.Result) []jitter.Culprit

	// loop says whether the threads sleep or poll. Slack, idle states and CPU usage are reported only if they sleep.
	loop audit.Loop
}

// styleOf returns the style for r. The default is deadlineStyle, as most methods and most other tools sleep until a deadline.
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

// mainDistribution returns the name of the distribution that the main table and charts show. That is "latency", or "wake" if r has
// no latency. For a watch it is "lateness", which selects one of the two for each thread.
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
		return styleOf(r).latencyName
	}
	return distribution
}
