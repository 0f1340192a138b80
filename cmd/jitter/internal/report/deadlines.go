package report

import (
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// deadlineStyle is for a thread that sleeps until each deadline.
func deadlineStyle() style {
	return style{
		title:          periodTitle,
		latency:        "latency",
		cycles:         "All %v cycles:",
		noCycle:        "no deadline fell within the run",
		span:           "from its deadline to the start of its cycle",
		timeline:       "The worst latency",
		screenColumns:  latencyColumns,
		textColumns:    latencyColumns,
		pageColumns:    latencyAndDriftColumns,
		liveColumns:    latencyColumns,
		workRows:       workRows,
		progressCounts: missedSoFar,
		loop:           audit.Sleeps,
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

// latencyColumns gives the figures that fit in a terminal.
func latencyColumns(r *jitter.Result) []column {
	name := mainDistribution(r)
	d := columnsOf(name)
	columns := []column{
		figureColumn("cycles", func(t *jitter.Thread) jitter.Count { return t.Cycles }),
		figureColumn("missed", func(t *jitter.Thread) jitter.Count { return t.Missed }),
	}
	// After a stall, the next deadline may have only just passed. So the minimum latency is chance, and tells nothing of the machine.
	if name != "latency" {
		columns = append(columns, d.min)
	}
	return slices.Concat(columns, []column{d.mean, d.p50, d.p99}, highestPercentileColumn(r, 2), []column{d.max})
}

func latencyAndDriftColumns(r *jitter.Result) []column {
	drift := figureColumn("drift", func(t *jitter.Thread) jitter.Nanos { return t.Drift })
	return append(latencyColumns(r), column{"missed share", missedShare}, drift)
}

// missedShare writes the share of a thread's deadlines that it missed.
func missedShare(t *jitter.Thread) string {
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
