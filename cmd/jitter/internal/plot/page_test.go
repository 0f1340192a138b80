package plot

import (
	"strings"
	"testing"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

func printed(t *testing.T, p *Page) string {
	var b strings.Builder
	testenv.Check(t, p.Print(&b))
	return b.String()
}

func TestEmptySectionsAreLeftOut(t *testing.T) {
	p := Page{Verdict: jitter.None, Unjudged: "No limits"}
	p.AddCharts("No chart", "", nil)
	p.AddTable("No row", "", Table{Rows: [][]string{{"heading"}}})
	p.AddTable("Figures", "", Table{Left: 1, Rows: [][]string{{"thread", "max"}, {"cpu0", "9µs"}}})
	html := printed(t, &p)
	for _, part := range []string{"<h1>No limits</h1>", "<h2>Figures</h2>", `<td>cpu0</td><td class="figure">9µs</td>`} {
		if !strings.Contains(html, part) {
			t.Errorf("the page lacks %s", part)
		}
	}
	if strings.Count(html, "<h2>") != 1 {
		t.Errorf("the page has %d sections", strings.Count(html, "<h2>"))
	}
}

func TestTextOnAPageStaysText(t *testing.T) {
	const text = "<script>\"\u202e"
	shape := Of(&jitter.Distribution{Max: 1000, Histogram: jitter.Histogram{{Low: 1000, Count: 5}}})
	series := []Series{{Name: text, Shape: shape}}
	p := Page{Title: text, Subtitle: text, Scope: text, Footer: text, Notes: []string{text}, Findings: []term.Finding{{Text: text}}}
	p.Add(Section{
		Text:   text,
		Charts: append(Histograms(series, nil), Percentiles(series, nil)),
		Bars:   Bars{{Title: text, Text: text, Note: text, Segments: []Segment{{Length: 1, Kind: text, Title: text}}}},
		Tables: []Table{{Rows: [][]string{{text}, {text}}}},
	})
	html := printed(t, &p)
	if strings.Contains(html, "<script") || strings.Contains(html, "\u202e") || !strings.Contains(html, "&lt;script&gt;") {
		t.Errorf("the page lets it through, or loses it:\n%s", html)
	}
}
