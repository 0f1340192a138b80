package term

import (
	"strings"

	"github.com/takt/takt/jitter"
)

// A Finding is one reason for a verdict.
type Finding struct {
	Verdict jitter.Verdict
	Text    string
}

var findingLabels = map[jitter.Verdict]string{
	jitter.Pass:       "  ok    ",
	jitter.Fail:       "  FAIL  ",
	jitter.Incomplete: "  ?     ",
}

// Verdict adds a line for v, unless v is jitter.None, and then the reasons.
func (p *Page) Verdict(v jitter.Verdict, reasons []Finding) {
	if v != jitter.None {
		p.Line("Verdict: " + strings.ToUpper(string(v)))
	}
	for _, f := range reasons {
		p.Wrap(findingLabels[f.Verdict], "%s", f.Text)
	}
}
