package report

import (
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// watchStyle is for the threads of another program, each of which has its own period, or none.
func watchStyle() style {
	s := deadlineStyle()
	s.title = watchTitle
	s.noCycle = "no timed wait ran to its end"
	s.usedBy = ", by the watch"
	s.screenColumns = watchColumns
	s.textColumns = watchColumns
	s.liveColumns = watchLiveColumns
	s.pageColumns = watchPageColumns
	s.coverage = watchCoverage
	s.progressCounts = missedOnGrids
	s.workRows = loopRows
	s.extraAdvice = programAdvice
	s.remedy = watchRemedy
	return s
}

func watchTitle(r *jitter.Result) string {
	var threads jitter.Count
	for i := range r.Threads {
		threads += watchedOf(&r.Threads[i]).Threads.OrZero()
	}
	if threads == 1 {
		return "Watched 1 thread for " + term.Length(r.Duration)
	}
	return fmt.Sprintf("Watched %v threads for %s", threads, term.Length(r.Duration))
}

func watchCoverage(r *jitter.Result) string {
	if len(r.Setup.CPUs) == 0 {
		return "none, as no thread has woken"
	}
	return r.Setup.CPUs.String() + ", where the threads woke"
}

// watchedOf returns t.Watched, or an empty value if that is nil.
func watchedOf(t *jitter.Thread) *jitter.Watched {
	if t.Watched == nil {
		return new(jitter.Watched)
	}
	return t.Watched
}

func isLoop(t *jitter.Thread) bool { return t.Rate.Validate() == nil }

func watchColumns(r *jitter.Result) []column {
	d := columnsOf(mainDistribution(r))
	columns := []column{{"policy", policyOf}, figureColumn("cycles", func(t *jitter.Thread) jitter.Count { return t.Cycles })}
	return slices.Concat(columns, []column{d.p50, d.p99}, highestPercentileColumn(r, 2), []column{d.max})
}

func watchLiveColumns(r *jitter.Result) []column {
	return append(watchColumns(r), figureColumn("missed", func(t *jitter.Thread) jitter.Count { return t.Missed }))
}

func watchPageColumns(r *jitter.Result) []column {
	return append(watchColumns(r),
		figureColumn("slack", func(t *jitter.Thread) jitter.Nanos { return t.Slack }),
		figureColumn("page faults", faultsOf))
}

func faultsOf(t *jitter.Thread) jitter.Count {
	return watchedOf(t).MinorFaults.Plus(watchedOf(t).MajorFaults)
}

func policyOf(t *jitter.Thread) string {
	switch {
	case t.Priority.Positive() && t.Policy == "unknown":
		return fmt.Sprint("priority ", t.Priority)
	case t.Priority.Positive():
		return fmt.Sprint(t.Policy, " ", t.Priority)
	case t.Policy == "unknown":
		return term.Blank
	}
	return string(t.Policy)
}

// loopRows has a row for each thread whose deadlines lie on a grid.
func loopRows(r *jitter.Result) [][]string {
	rows := [][]string{{"loop", "period", "missed", "wake max", "work p50", "p99", "max"}}
	for i := range r.Threads {
		t := &r.Threads[i]
		if isLoop(t) && t.Work != nil {
			rows = append(rows, []string{
				t.Name, threeDigits(jitter.Nanos(t.Rate.Offset(1))), term.Figure(t.Missed), term.Figure(t.Wake.Max),
				term.Figure(t.Work.P50), term.Figure(t.Work.P99), term.Figure(t.Work.Max),
			})
		}
	}
	return rows
}

func missedOnGrids(r *jitter.Result) string {
	var cycles, missed jitter.Count
	for _, t := range r.Threads {
		cycles += t.Cycles
		missed += t.Missed.OrZero()
	}
	if missed == 0 {
		return fmt.Sprintf("%v cycles", cycles)
	}
	return fmt.Sprintf("%v cycles, %v missed", cycles, missed)
}
