package clocks

import (
	"fmt"
	"io"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

func (r Report) Text(w io.Writer) error {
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
