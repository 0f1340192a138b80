package sweep

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

func (r *Report) Text(w io.Writer) error {
	var p term.Page
	p.Wrap("", "Period %s: %d rounds of %s for each step, %s.", r.Period, r.Rounds, length(r.Round), map[bool]string{true: "idle", false: "under load " + r.Load}[r.Load == ""])
	rows := [][]string{{"latency", "p50", "p99", "max", "missed", "drift", "CPU", ""}}
	steps := r.Steps
	if r.Shortest != nil {
		steps = append(slices.Clip(steps), *r.Shortest)
	}
	for _, s := range steps {
		row := []string{s.Name, figure(s.P50), figure(s.P99), figure(s.Max), "-", figure(s.Drift), Percent(float64(s.CPUTime), float64(s.Duration)), ""}
		if s.Missed != jitter.Unknown {
			row[4] = Percent(float64(s.Missed), float64(s.Deadlines))
		}
		if s.Refused != "" {
			row[7] = "refused"
			p.Wrap("- ", "%s: %s.", strings.TrimPrefix(s.Name, "+ "), s.Refused)
		} else if s.Verdict != jitter.None {
			row[7] = string(s.Verdict)
		}
		rows = append(rows, row)
	}
	for _, note := range r.Notes {
		p.Wrap("- ", "%s", note)
	}
	p.Line("")
	p.Table(1, rows)
	p.Line("")
	for _, s := range steps {
		if s.Failure != "" {
			p.Wrap(strings.TrimPrefix(s.Name, "+ ")+": ", "in one round, %s", s.Failure)
		}
	}
	p.Wrap("", "Percentiles are medians of the rounds; a pass needs every round. A relative sleep counts from its own last wake-up, so its loss shows as drift.")
	switch {
	case len(r.Limits) == 0:
		p.Line("Give --limit to find the shortest period and the cheapest settings.")
	case r.Verdict == jitter.Fail:
		p.Line("No settings met the limits, at any period tried.")
	case r.ShortestFlags != "":
		if r.Flags == "" {
			p.Line("No settings met the limits at this period.")
		} else {
			p.Line("The cheapest settings that met the limits at this period:")
			p.Line("  " + r.Flags)
		}
		p.Line("The shortest period that met them, with its cheapest settings:")
		p.Line("  " + r.ShortestFlags)
		p.Line("Rounds this short miss rare spikes: confirm with a long run under load.")
	}
	return p.Print(w)
}
func figure[T jitter.Nanos | jitter.Count](v T) string {
	if v == jitter.Unknown {
		return "-"
	}
	return fmt.Sprint(v)
}
func length(n jitter.Nanos) string {
	if n == jitter.Unknown {
		return "an unknown time"
	}
	step := time.Duration(1)
	for step < time.Second && n.Duration() >= 1000*step {
		step *= 10
	}
	return units.Exact(n.Duration().Truncate(step))
}
func Percent(part, whole float64) string {
	share := 100 * part / whole
	switch {
	case whole <= 0:
		return "-"
	case part == 0 || share >= 100:
		return fmt.Sprintf("%.0f%%", share)
	case share < 0.001:
		return "<0.001%"
	case share < 10:
		return fmt.Sprintf("%.2g%%", share)
	}
	return fmt.Sprintf("%.3g%%", min(share, 99.9))
}
