package plot

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

//go:embed page.html
var pageTemplate string

// A Page is a web page: a verdict, then sections. All text is escaped, so none is interpreted as HTML.
type Page struct {
	Title, Subtitle string
	Verdict         jitter.Verdict
	Unjudged        string         // the headline to show if Verdict is jitter.None
	Scope           string         // the CPUs and threads that the verdict covers; may be empty
	Findings        []term.Finding // the reasons for the verdict
	Lead            *Section       // the section straight after the verdict; may be nil
	Notes           []string
	Sections        []Section
	Footer          string
}

// A Section is a titled part of a page. Text is a paragraph, and Points a bulleted list.
type Section struct {
	Title, Text string
	Points      []string
	Charts      []*Chart
	Bars        Bars
	Tables      []Table
}

// A Table is an HTML table.
type Table struct {
	Left int        // the number of leading columns that hold left-aligned text; the others hold numbers
	Rows [][]string // the first row is the heading
}

// Wide reports whether t has too many columns for a phone, which then shows each row as a block of labelled cells.
func (t Table) Wide() bool {
	const maxPhoneColumns = 5
	return len(t.Rows[0]) > maxPhoneColumns
}

// Headline returns the page's main heading: the verdict in capitals, or p.Unjudged.
func (p *Page) Headline() string {
	if p.Verdict == jitter.None {
		return p.Unjudged
	}
	return strings.ToUpper(string(p.Verdict))
}

// Add adds s to the page, without its nil charts and its tables that have only a heading. If no chart, bar or table remains, it
// adds nothing.
func (p *Page) Add(s Section) {
	s.Charts = slices.DeleteFunc(s.Charts, func(c *Chart) bool { return c == nil })
	s.Tables = slices.DeleteFunc(s.Tables, func(t Table) bool { return len(t.Rows) < 2 })
	if len(s.Charts)+len(s.Bars)+len(s.Tables) > 0 {
		p.Sections = append(p.Sections, s)
	}
}

// AddTable adds a section that has only a table.
func (p *Page) AddTable(title, text string, t Table) {
	p.Add(Section{Title: title, Text: text, Tables: []Table{t}})
}

// AddCharts adds a section that has only charts.
func (p *Page) AddCharts(title, text string, charts ...*Chart) {
	p.Add(Section{Title: title, Text: text, Charts: charts})
}

// Print writes the page to w as HTML.
func (p *Page) Print(w io.Writer) error {
	t, err := template.New("").Funcs(template.FuncMap{"plain": term.Plain}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}
