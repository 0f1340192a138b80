// Package term lays text out for a terminal, and shows progress on one.
package term

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Width is the number of columns that paragraphs are wrapped to.
const Width = 80

// Plain makes s safe to print, by replacing control characters with Go escapes.
func Plain(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// A Page collects text for a terminal. It passes all text through [Plain].
type Page struct {
	// ClipWords makes Wrap shorten a word that is longer than a line. Leave it off for text that may be copied into a shell.
	ClipWords bool

	b strings.Builder
}

// Lines returns the number of lines so far.
func (p *Page) Lines() int { return strings.Count(p.String(), "\n") }

// String returns the page so far.
func (p *Page) String() string { return p.b.String() }

// Print writes the page to w.
func (p *Page) Print(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// Line adds one line.
func (p *Page) Line(s string) {
	p.b.WriteString(strings.TrimRight(Plain(s), " ") + "\n")
}

// Wrap adds a paragraph, formatted as by fmt.Sprintf and wrapped to Width. Its first line starts with label, and the other lines
// are indented to match.
func (p *Page) Wrap(label, format string, args ...any) {
	indent := Columns(label)
	line := label
	used := indent
	for word := range strings.FieldsSeq(Plain(fmt.Sprintf(format, args...))) {
		if p.ClipWords {
			word = Clip(word, Width-indent)
		}
		n := Columns(word)
		if used > indent && used+n > Width {
			p.Line(line)
			line = strings.Repeat(" ", indent)
			used = indent
		}
		line += word + " "
		used += n + 1
	}
	p.Line(line)
}

// A Fact is a line of a report, which is printed as "Label: Text".
type Fact struct{ Label, Text string }

// Facts adds a line for each fact that has a text, with the texts aligned.
func (p *Page) Facts(facts []Fact) {
	facts = slices.DeleteFunc(slices.Clone(facts), func(f Fact) bool { return f.Text == "" })
	longest := 0
	for _, f := range facts {
		longest = max(longest, len(f.Label))
	}
	for _, f := range facts {
		p.Wrap(f.Label+": "+strings.Repeat(" ", longest-len(f.Label)), "%s", f.Text)
	}
}

// columnGap stands between the columns of a table.
const columnGap = "  "

func columnWidths(rows [][]string) (widths []int) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Columns(Plain(cell)))
		}
	}
	return widths
}

// TableWidth returns the width in terminal columns that [Page.Table] needs for rows.
func TableWidth(rows [][]string) int {
	used := -len(columnGap)
	for _, w := range columnWidths(rows) {
		used += len(columnGap) + w
	}
	return used
}

// FoldedTable adds a table whose first column holds names. If the table is wider than Width, it is split into several tables, one
// below the other, each of which repeats the first column.
func (p *Page) FoldedTable(rows [][]string) {
	widths := columnWidths(rows)
	fitting := 0
	used := -len(columnGap)
	for _, w := range widths {
		used += len(columnGap) + w
		if used <= Width {
			fitting++
		}
	}
	if fitting == len(widths) || fitting < 2 { // splitting cannot help if the names alone fill the line
		p.Table(1, rows)
		return
	}
	fold := min(fitting, (len(widths)+1)/2) // two halves read better than a second table of one column
	var first, rest [][]string
	for _, row := range rows {
		at := min(fold, len(row))
		first = append(first, row[:at])
		rest = append(rest, slices.Concat(row[:1], row[at:]))
	}
	p.Table(1, first)
	p.Line("")
	p.FoldedTable(rest)
}

// Table adds rows in aligned columns. The first leftColumns columns are left-aligned, and the others right-aligned.
func (p *Page) Table(leftColumns int, rows [][]string) {
	widths := columnWidths(rows)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cell = Plain(cell)
			padding := strings.Repeat(" ", widths[i]-Columns(cell))
			if i < leftColumns {
				cells[i] = cell + padding
			} else {
				cells[i] = padding + cell
			}
		}
		p.Line(strings.Join(cells, columnGap))
	}
}
