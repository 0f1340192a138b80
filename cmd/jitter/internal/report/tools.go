package report

import (
	"io"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/term"
)

// Audit writes what was found on a machine.
func Audit(w io.Writer, facts map[string]string, cpus string, findings []audit.Finding) error {
	var p term.Page
	p.Wrap("", "Audit of %s for CPU %s: Linux %s on %s", facts["host"], cpus, facts["kernel"], facts["cpu"])
	p.Wrap("", "Model %s, BIOS %s, microcode %s", facts["model"], facts["bios"], facts["microcode"])
	for _, f := range findings {
		p.Line("")
		p.Wrap(map[audit.Status]string{audit.OK: "ok    ", audit.Warn: "WARN  ", audit.Unknown: "?     "}[f.Status], "%s: %s", f.Topic, f.Seen)
		if p.Wrap("      ", "%s", f.Why); f.Status != audit.OK {
			p.Line("      Change: " + f.Fix) // unwrapped, to be copied
		}
	}
	return p.Print(w)
}
