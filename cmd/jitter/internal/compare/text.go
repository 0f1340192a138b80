package compare

import (
	"fmt"
	"io"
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
	if c.Basis == "wake" {
		notes = append(notes, "Some run has only wake, so that is compared. "+
			"How much it varies within a run is not recorded, so a difference may be chance.")
	}
	return notes
}
