package report

import (
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// deadlineStyle returns the [style] for a run whose threads sleep until each deadline.
func deadlineStyle() style {
	return style{
		title:            periodTitle,
		latencyName:      "latency",
		allSpikesHeading: "All %v cycles:",
		noCycleReason:    "no deadline fell within the run",
		spikeExtent:      "from its deadline to the start of its cycle",
		timelineSubject:  "The worst latency",
		screenColumns:    latencyColumns,
		textColumns:      latencyColumns,
		pageColumns:      latencyAndDriftColumns,
		liveColumns:      latencyColumns,
		workRows:         workRows,
		progressCounts:   missedSoFar,
		loop:             audit.Sleeps,
	}
}

func periodTitle(r *jitter.Result) string {
	period := r.Obtained["period"]
	switch {
	case period != "":
		return fmt.Sprintf("Period %s for %s", period, term.Length(r.Duration))
	case r.Duration.Known():
		return "A run of " + term.Length(r.Duration)
	}
	return "A run of unknown length"
}

// latencyColumns returns the columns of the thread table for a terminal.
func latencyColumns(r *jitter.Result) []column {
	name := mainDistribution(r)
	d := columnsOf(name)
	columns := []column{
		figureColumn("cycles", func(t *jitter.Thread) jitter.Count { return t.Cycles }),
		figureColumn("missed", func(t *jitter.Thread) jitter.Count { return t.Missed }),
	}
	// The minimum latency is left out, as it says nothing about the machine: after a stall, the next deadline may happen to have
	// only just passed.
	if name != "latency" {
		columns = append(columns, d.min)
	}
	return slices.Concat(columns, []column{d.mean, d.p50, d.p99}, highestPercentileColumn(r, 2), []column{d.max})
}

func latencyAndDriftColumns(r *jitter.Result) []column {
	drift := figureColumn("drift", func(t *jitter.Thread) jitter.Nanos { return t.Drift })
	return append(latencyColumns(r), column{"missed share", missedPercent}, drift)
}

// missedPercent formats the percentage of t's deadlines that t missed.
func missedPercent(t *jitter.Thread) string {
	if !t.Missed.Known() {
		return term.Blank
	}
	return term.Percent(float64(t.Missed), float64(t.Deadlines()))
}

func missedSoFar(r *jitter.Result) string {
	var missed jitter.Count
	for _, t := range r.Threads {
		missed = missed.Plus(t.Missed)
	}
	return fmt.Sprintf("%v missed", missed)
}
