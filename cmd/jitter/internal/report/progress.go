package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// progressWidth is the length of the progress bar, in columns.
const progressWidth = 30

// Frame returns the live view of r, a run in progress. total is the run's planned duration, or 0 if it has none.
func Frame(r *jitter.Result, total time.Duration) string {
	elapsed := units.Exact(r.Duration.Duration().Truncate(time.Second))
	if total > 0 {
		done := min(int(progressWidth*float64(r.Duration)/float64(total)), progressWidth)
		bar := strings.Repeat("█", done) + strings.Repeat("░", progressWidth-done)
		elapsed = fmt.Sprintf("%s %s of %s", bar, elapsed, units.Exact(total))
	}
	var p term.Page
	p.Line(elapsed + "; Ctrl-C ends with a report")
	addLiveVerdict(&p, r)
	addScope(&p, r)
	p.Wrap("Got: ", "%s", obtained(r))
	// With more threads than this, the spikes come before the table, which could push them off the screen.
	const maxRowsAbove = 8
	if len(r.Threads) > maxRowsAbove {
		addLatestSpikes(&p, r)
	}
	p.FoldedTable(mainRows(r, styleOf(r).liveColumns(r)))
	if len(r.Threads) <= maxRowsAbove {
		addLatestSpikes(&p, r)
	}
	return p.String()
}

// addLiveVerdict adds the current verdict of each limit to p. A run that has not ended can fail, but cannot yet pass.
func addLiveVerdict(p *term.Page, r *jitter.Result) {
	if len(r.Limits) == 0 {
		return
	}
	if r.Verdict == jitter.Fail {
		p.Line("So far: FAIL")
	} else {
		p.Line("So far: no limit is broken")
	}
	p.Verdict(jitter.None, limitFindings(r))
}

// addLatestSpikes lists the latest spikes of all threads, the newest first, each in one line.
func addLatestSpikes(p *term.Page, r *jitter.Result) {
	spikes := worstSpikes(r)
	if len(spikes) == 0 {
		return
	}
	slices.SortStableFunc(spikes, func(a, b threadSpike) int { return cmp.Compare(b.At, a.At) })
	p.Line("Latest spikes:")
	for _, s := range spikes[:min(len(spikes), maxListed)] {
		p.Line(fmt.Sprintf("  %7v on %s at %s: %s", s.Latency, s.Thread, term.Length(s.At), s.causeText()))
	}
}

// Heartbeat returns one log line on r, a run in progress. total is the run's planned duration, or 0 if it has none.
func Heartbeat(r *jitter.Result, total time.Duration) string {
	var worst jitter.Nanos
	for _, t := range r.Threads {
		if t.Cycles > 0 && !t.Helper {
			worst = max(worst, t.Lateness().Max)
		}
	}
	elapsed := units.Exact(r.Duration.Duration().Round(time.Second))
	if total > 0 {
		elapsed += " of " + units.Exact(total)
	}
	line := fmt.Sprintf("%s: max %v, %s", elapsed, worst, styleOf(r).progressCounts(r))
	if r.Verdict == jitter.Fail {
		line += "; FAIL so far"
	}
	return line
}
