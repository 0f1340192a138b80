package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/clocks"
	"github.com/takt/takt/cmd/jitter/internal/sweep"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Audit writes what was found on a machine.
func Audit(w io.Writer, facts map[string]string, cpus string, findings []audit.Finding) error {
	var p term.Page
	p.Wrap("", "Audit of %s for CPU %s: Linux %s on %s", facts["host"], cpus, facts["kernel"], facts["cpu"])
	p.Wrap("", "Model %s, BIOS %s, microcode %s", facts["model"], facts["bios"], facts["microcode"])
	for _, f := range findings {
		p.Line("")
		p.Wrap(map[audit.Status]string{audit.OK: "ok    ", audit.Warn: "WARN  ", audit.Unknown: "?     "}[f.Status], "%s: %s", f.Topic, f.Seen)
		if p.Wrap("      ", "%s", f.Why); f.Status != audit.OK {
			p.Line("      Change: " + f.Fix) // unwrapped, to be copied
		}
	}
	return p.Print(w)
}

// Clocks writes the cost of each source of time.
func Clocks(w io.Writer, r clocks.Report) error {
	var p term.Page
	p.Wrap("", "Clocksource %s. Medians of %d rounds of %v calls, less %.1fns a call for the loop.", r.Clocksource, r.Rounds, jitter.Count(r.Calls), r.Overhead)
	p.Line("")
	ns := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return strings.TrimSuffix(fmt.Sprintf("%.1f", *v), ".0") + "ns"
	}
	rows := [][]string{{"", "cost", "least", "most", "resolution", "least step"}}
	for _, s := range r.Sources {
		name := s.Name
		if s.Frequency != jitter.Unknown {
			name += fmt.Sprintf(" at %.3f MHz", float64(s.Frequency)/1e6)
		}
		rows = append(rows, []string{name, ns(&s.Cost), ns(&s.Least), ns(&s.Most), ns(s.Resolution), ns(s.Step)})
	}
	p.Table(1, rows)
	return p.Print(w)
}

// Sweep writes what each step bought.
func Sweep(w io.Writer, r *sweep.Report) error {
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
