package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// width is the narrowest terminal that reports are laid out for.
const width = 80

// Plain makes s safe to print: whatever a terminal would act on is spelled out.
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

// A Page gathers text for a terminal. All that it is given stays text.
type Page struct{ b strings.Builder }

func (p *Page) String() string { return p.b.String() }

func (p *Page) write(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// Line adds one line.
func (p *Page) Line(s string) { p.b.WriteString(strings.TrimRight(Plain(s), " ") + "\n") }

// Wrap adds a paragraph that hangs from a label.
func (p *Page) Wrap(label, format string, args ...any) {
	indent := utf8.RuneCountInString(label)
	line, used := label, indent
	for word := range strings.FieldsSeq(Plain(fmt.Sprintf(format, args...))) {
		n := utf8.RuneCountInString(word)
		if used > indent && used+n > width {
			p.Line(line)
			line, used = strings.Repeat(" ", indent), indent
		}
		line, used = line+word+" ", used+n+1
	}
	p.Line(line)
}

// Table adds rows in columns, the first few flush left and the others flush right.
func (p *Page) Table(left int, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(Plain(cell)))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cell = Plain(cell)
			pad := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if cells[i] = pad + cell; i < left {
				cells[i] = cell + pad
			}
		}
		p.Line(strings.Join(cells, "  "))
	}
}

// Percent writes part/whole with two or three digits, and never as 0% or 100%
// unless it is.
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
