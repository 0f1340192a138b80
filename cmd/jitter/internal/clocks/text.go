package clocks

import (
	"fmt"
	"io"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Text writes the cost of each source of time.
func (r Report) Text(w io.Writer) error {
	var p term.Page
	p.Wrap("", "Clocksource %s. Medians of %d rounds of %v calls, less %.1fns a call for the loop.",
		r.Clocksource, r.Rounds, jitter.Count(r.Calls), r.Overhead)
	p.Line("")
	rows := [][]string{{"", "cost", "least", "most", "resolution", "least step"}}
	for _, s := range r.Sources {
		name := s.Name
		if s.Frequency.Known() {
			name += fmt.Sprintf(" at %.3f MHz", float64(s.Frequency)/1e6)
		}
		rows = append(rows, []string{name, nanos(&s.Cost), nanos(&s.MinCost), nanos(&s.MaxCost), nanos(s.Resolution), nanos(s.Step)})
	}
	p.Table(1, rows)
	return p.Print(w)
}

// nanos formats *v nanoseconds with at most one decimal. It returns term.Blank if v is nil.
func nanos(v *float64) string {
	if v == nil {
		return term.Blank
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", *v), ".0") + "ns"
}
