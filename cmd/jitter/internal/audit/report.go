package audit

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A Report is the audit of one machine.
type Report struct {
	CPUs     rt.CPUSet
	Facts    machine.Facts
	Findings []Finding
}

// New audits a machine for real-time work on cpus.
func New(facts machine.Facts, cpus rt.CPUSet) Report {
	return Report{CPUs: cpus, Facts: facts, Findings: Findings(facts, cpus)}
}

// MarshalJSON writes the facts as a result does. It leaves HTML escaping to the caller's encoder.
func (r Report) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(map[string]any{"cpus": r.CPUs.String(), "machine": r.Facts.Map(), "findings": r.Findings})
	return out.Bytes(), err
}

var marks = map[Status]string{OK: "ok    ", Warn: "WARN  ", Unknown: "?     "}

// WriteText writes the report for a terminal.
func (r Report) WriteText(w io.Writer) error {
	const indent = "      " // as wide as a mark
	var p term.Page
	p.Wrap("", "Audit of %s for CPU %s: Linux %s on %s", r.Facts.Host, r.CPUs, r.Facts.Kernel, r.Facts.CPU)
	p.Wrap("", "Model %s, BIOS %s, microcode %s", r.Facts.Model, r.Facts.BIOS, r.Facts.Microcode)
	for _, f := range r.Findings {
		p.Line("")
		p.Wrap(marks[f.Status], "%s: %s", f.Topic, f.Seen)
		p.Wrap(indent, "%s", f.Why)
		if f.Status != OK {
			p.Line(indent + "Change: " + f.Fix) // unwrapped, to be copied
		}
	}
	return p.Print(w)
}
