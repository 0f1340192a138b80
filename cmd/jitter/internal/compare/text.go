package compare

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
)

// Text writes the comparison for a terminal or a log.
func (c *Comparison) Text(w io.Writer) error {
	var p term.Page
	p.Wrap("", "%s", c.title())
	for _, note := range c.notes() {
		p.Wrap("- ", "%s", note)
	}
	p.Line("")
	figures := c.figureTable()
	p.Table(figures.Left, figures.Rows)
	differences := c.differenceTable().Rows[1:]
	if len(differences) > 0 {
		p.Line("")
		p.Line("What differs:")
	}
	for _, row := range differences {
		p.Wrap(fmt.Sprintf("  %-17s ", row[0]), "%s", row[1])
	}
	findings := c.findings()
	if len(findings) > 0 {
		p.Line("")
		p.Verdict(c.Overall(), findings)
	}
	return p.Print(w)
}

func (c *Comparison) title() string {
	if c.isPair() {
		return fmt.Sprintf("%s against %s, on the worst thread of each", c.Rows[1].Name, c.Rows[0].Name)
	}
	return fmt.Sprintf("%d runs, the worst first, on the worst thread of each", len(c.Rows))
}

func (c *Comparison) notes() (notes []string) {
	if len(c.Cautions) > 0 {
		notes = append(notes, "These runs are not comparable: "+strings.Join(c.Cautions, "; ")+".")
	}
	if len(c.unlike) > 0 && len(c.Cautions) == 0 {
		notes = append(notes, "Take care: "+strings.Join(c.unlike, "; ")+". That may be the cause of a change.")
	}
	if c.Basis == "wake" {
		notes = append(notes, "Some run has only wake, so that is compared.")
	}
	switch {
	case c.grouped:
		notes = append(notes, "Each figure of a group is the median of its runs.")
	case c.gates() || c.isPair():
		notes = append(notes, c.singleRunNote())
	}
	return notes
}

// singleRunNote says what single runs cannot tell.
func (c *Comparison) singleRunNote() string {
	note := "Single runs are judged only by steady or chosen figures"
	if slices.ContainsFunc(c.Rows, func(r Row) bool { return r.View != nil && r.View.Figures[0].short }) {
		note += fmt.Sprintf(", and under %v latency may double by chance", longRun)
	}
	return fmt.Sprintf("%s. To judge more, compare directories of %d runs or more.", note, leastRuns)
}
