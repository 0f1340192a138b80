package sweep

import (
	"io"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Text writes what each step bought, and which settings met the limits.
func (r *Report) Text(w io.Writer) error {
	steps := slices.Clone(r.Steps)
	if r.Shortest != nil {
		steps = append(steps, *r.Shortest)
	}
	load := "idle"
	if r.Load != "" {
		load = "under load " + r.Load
	}

	var p term.Page
	p.Wrap("", "Period %s: %d rounds of %s for each step, %s.", r.Period, r.Rounds, term.Length(r.Round), load)
	for _, s := range steps {
		if s.Refused != "" {
			p.Wrap("- ", "%s: %s.", s.bareName(), s.Refused)
		}
	}
	for _, note := range r.Notes {
		p.Wrap("- ", "%s", note)
	}
	p.Line("")
	rows := [][]string{{"latency", "p50", "p99", "max", "missed", "drift", "CPU", ""}}
	for _, s := range steps {
		rows = append(rows, s.row())
	}
	p.Table(1, rows)
	p.Line("")
	for _, s := range steps {
		if s.Failure != "" {
			p.Wrap(s.bareName()+": ", "in one round, %s", s.Failure)
		}
	}
	p.Wrap("", "Percentiles are medians of the rounds; a pass needs every round. "+
		"A relative sleep counts from its own last wake-up, so its loss shows as drift.")
	r.addRecommendation(&p)
	return p.Print(w)
}

// bareName is the step's name for use in a sentence.
func (s *Step) bareName() string { return strings.TrimPrefix(s.Name, "+ ") }

func (s *Step) row() []string {
	missed := "-"
	if s.Missed != jitter.Unknown {
		missed = term.Percent(float64(s.Missed), float64(s.Deadlines))
	}
	outcome := ""
	if s.Refused != "" {
		outcome = "refused"
	} else if s.Verdict != jitter.None {
		outcome = string(s.Verdict)
	}
	cpu := term.Percent(float64(s.CPUTime), float64(s.Duration))
	return []string{s.Name, term.Figure(s.P50), term.Figure(s.P99), term.Figure(s.Max), missed, term.Figure(s.Drift), cpu, outcome}
}

func (r *Report) addRecommendation(p *term.Page) {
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
}
