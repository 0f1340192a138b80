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
	Unjudged        string // the headline if the verdict is none
	Scope           string // what the verdict covers; it may be empty
	Findings        []term.Finding
	Lead            *Section // what comes straight after the verdict; it may be nil
	Notes           []string
	Sections        []Section
	Footer          string
}

// A Section is a heading, a paragraph, points, charts, bars and tables.
type Section struct {
	Title, Text string
	Points      []string
	Charts      []*Chart
	Bars        Bars
	Tables      []Table
}

// A Table starts with a heading row. The first Left columns are text, and the rest figures.
type Table struct {
	Left int
	Rows [][]string
}

// Wide reports whether t has too many columns for a phone, which then shows each row as a block of labelled cells.
func (t Table) Wide() bool {
	const maxPhoneColumns = 5
	return len(t.Rows[0]) > maxPhoneColumns
}

// Headline returns the page's first words.
func (p *Page) Headline() string {
	if p.Verdict == jitter.None {
		return p.Unjudged
	}
	return strings.ToUpper(string(p.Verdict))
}

// Add adds a section. It leaves out nil charts, tables with only a heading, and a section with nothing else.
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
