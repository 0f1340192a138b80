package report

import (
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// watchStyle returns the [style] for jitter watch, which measures the threads of another program. Each thread has its own period,
// or none.
func watchStyle() style {
	s := deadlineStyle()
	s.title = watchTitle
	s.noCycleReason = "no thread came back to a wait, so there was no cycle"
	s.spikeExtent = "from its deadline to the start of its cycle or, if that was long, to its end"
	s.cpuUsageSuffix = ", by the watch"
	s.screenColumns = watchColumns
	s.textColumns = watchColumns
	s.liveColumns = watchLiveColumns
	s.pageColumns = watchPageColumns
	s.coverage = watchCoverage
	s.progressCounts = cyclesAndMissedSoFar
	s.workRows = cycleRows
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

// hasDeadlines reports whether the watched thread t has periodic deadlines of a known rate.
func hasDeadlines(t *jitter.Thread) bool { return t.Rate.Validate() == nil }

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

// cycleRows returns a table of cycle times, with a row for each thread that has completed a cycle.
func cycleRows(r *jitter.Result) [][]string {
	rows := [][]string{{"cycle", "rate", "missed", "work p50", "work max", "finish max", "interval max"}}
	for i := range r.Threads {
		t := &r.Threads[i]
		if t.Work == nil || t.Finish == nil || !t.Work.Count.Positive() {
			continue
		}
		longest := term.Blank
		if t.Interval != nil {
			longest = term.Figure(t.Interval.Max)
		}
		work := t.Work
		rows = append(rows, []string{
			t.Name, rateOf(t), term.Figure(t.Missed), term.Figure(work.P50), term.Figure(work.Max), term.Figure(t.Finish.Max), longest,
		})
	}
	return rows
}

// rateOf formats t's cycles per second, from the mean interval between its cycles. For a result that was saved without those
// intervals, it uses the rate of t's deadlines.
func rateOf(t *jitter.Thread) string {
	var hertz float64
	switch {
	case t.Interval != nil && t.Interval.Mean.Positive():
		hertz = 1 / t.Interval.Mean.Duration().Seconds()
	case hasDeadlines(t):
		hertz = float64(t.Rate.N) / t.Rate.Per.Seconds()
	default:
		return term.Blank
	}
	if hertz >= 999.5 {
		return fmt.Sprintf("%.3gkHz", hertz/1000)
	}
	return fmt.Sprintf("%.3gHz", hertz)
}

// cyclesAndMissedSoFar returns a phrase with the total cycles of the judged threads, and their missed deadlines if any.
func cyclesAndMissedSoFar(r *jitter.Result) string {
	var cycles, missed jitter.Count
	for _, t := range r.Threads {
		if t.Helper {
			continue
		}
		cycles += t.Cycles
		missed += t.Missed.OrZero()
	}
	if missed == 0 {
		return fmt.Sprintf("%v cycles", cycles)
	}
	return fmt.Sprintf("%v cycles, %v missed", cycles, missed)
}
