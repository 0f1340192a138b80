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
	findings := c.findings()
	if len(findings) > 0 {
		p.Verdict(c.Overall(), findings)
		p.Line("")
	}
	p.Wrap("", "%s", c.title())
	for _, note := range c.notes() {
		p.Wrap("- ", "%s", note)
	}
	p.Line("")
	figures := c.figureTable()
	p.Table(figures.Left, figures.Rows)
	culprits := c.culpritTable()
	if len(culprits.Rows) > 1 {
		p.Line("")
		p.Table(culprits.Left, culprits.Rows)
	}
	differences := c.differenceTable().Rows[1:]
	if len(differences) > 0 {
		p.Line("")
		p.Line("What differs:")
	}
	for _, row := range differences {
		p.Wrap(fmt.Sprintf("  %-17s ", row[0]), "%s", row[1])
	}
	return p.Print(w)
}

func (c *Comparison) title() string {
	if c.isPair() {
		return fmt.Sprintf("%s against %s, on the worst thread of each", c.rows[1].Name, c.rows[0].Name)
	}
	return fmt.Sprintf("%d runs, the worst first, on the worst thread of each", len(c.rows))
}

func (c *Comparison) notes() (notes []string) {
	if len(c.mismatches) > 0 {
		notes = append(notes, "These runs are not comparable: "+strings.Join(c.mismatches, "; ")+".")
	}
	if len(c.minorDifferences) > 0 && len(c.mismatches) == 0 {
		notes = append(notes, "Take care: "+strings.Join(c.minorDifferences, "; ")+". That may be the cause of a change.")
	}
	if c.basis == "wake" {
		notes = append(notes, "Some run has only wake, so that is compared.")
	}
	if c.byName {
		notes = append(notes, "Threads are also compared by name.")
	}
	if c.grouped {
		notes = append(notes, "Each figure of a group is the median of its runs.")
	}
	named := func(r runRow) bool { return r.culprits != nil }
	unnamed := func(r runRow) bool { return r.Err == nil && r.culprits == nil }
	if (c.Gates() || c.isPair()) && slices.ContainsFunc(c.rows, named) && slices.ContainsFunc(c.rows, unnamed) {
		notes = append(notes, "Some run was made without tracing, so its culprits are not compared.")
	}
	return notes
}
