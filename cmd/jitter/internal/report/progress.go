package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// progressWidth is the length of the progress bar, in columns.
const progressWidth = 30

// Frame renders r, a run in progress, for the live view. A total of zero means that the run has no set end.
func Frame(r *jitter.Result, total time.Duration) string {
	rows := latencyRows(r)
	for i := range rows {
		rows[i] = rows[i][:len(rows[i])-1] // drift is known only at the end
	}
	elapsed := units.Exact(r.Duration.Duration().Truncate(time.Second))
	if total > 0 {
		done := min(int(progressWidth*float64(r.Duration)/float64(total)), progressWidth)
		bar := strings.Repeat("█", done) + strings.Repeat("░", progressWidth-done)
		elapsed = fmt.Sprintf("%s %s of %s", bar, elapsed, units.Exact(total))
	}
	var p term.Page
	p.Line(elapsed + "; Ctrl-C ends with a report")
	p.Wrap("Got: ", "%s", obtained(r))
	p.Table(1, rows)
	return p.String()
}

// Heartbeat renders a run in progress as one line for a log.
func Heartbeat(r *jitter.Result, total time.Duration) string {
	var worst jitter.Nanos
	var missed jitter.Count
	for _, t := range r.Threads {
		missed += t.Missed
		if t.Cycles > 0 {
			worst = max(worst, t.Latency.Max)
		}
	}
	elapsed := units.Exact(r.Duration.Duration().Round(time.Second))
	if total > 0 {
		elapsed += " of " + units.Exact(total)
	}
	return fmt.Sprintf("%s: max %v, %v missed", elapsed, worst, missed)
}
