package audit

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A Report is the audit of one machine.
type Report struct {
	CPUs     rt.CPUSet // the CPUs that were audited for real-time work
	Loop     Loop
	Facts    machine.Facts
	Findings []Finding
}

// New audits the machine whose /proc and /sys are under root, for a loop on cpus. If cpus are all the online CPUs, the first is
// left for the kernel's housekeeping.
func New(root machine.Root, cpus rt.CPUSet, loop Loop) Report {
	cpus = realTimeCPUsOf(cpus, root.CPUList("online"))
	return newReport(root, root.Inspect(cpus), cpus, loop)
}

func newReport(root machine.Root, facts machine.Facts, cpus rt.CPUSet, loop Loop) Report {
	s := newSystem(facts, cpus, loop)
	s.live = newLiveState(root, s.realTime)
	return Report{CPUs: cpus, Loop: loop, Facts: facts, Findings: s.findings()}
}

// bootLine returns the parameters that the findings would add to the kernel command line.
func (r Report) bootLine() string {
	var parameters []string
	for _, f := range r.Findings {
		parameters = append(parameters, f.Boot...)
	}
	slices.Sort(parameters)
	return strings.Join(slices.Compact(parameters), " ")
}

// MarshalJSON encodes r, with the machine's facts in the same form as in a saved result. It leaves HTML escaping to the caller's
// encoder.
func (r Report) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(map[string]any{
		"cpus":     r.CPUs.String(),
		"loop":     r.Loop,
		"machine":  r.Facts.Map(),
		"findings": r.Findings,
		"boot":     r.bootLine(),
	})
	return out.Bytes(), err
}

var statusLabels = map[Status]string{OK: "ok    ", Warn: "WARN  ", Unknown: "?     "}

const indent = "      " // as wide as a status label

// WriteText writes the report for a terminal. Lines that are meant to be copied are not wrapped.
func (r Report) WriteText(w io.Writer) error {
	var p term.Page
	p.Wrap("", "Audit of %s for a loop that %ss on CPU %s: Linux %s on %s", r.Facts.Host, r.Loop, r.CPUs, r.Facts.Kernel, r.Facts.CPU)
	p.Wrap("", "Model %s, BIOS %s, microcode %s", r.Facts.Model, r.Facts.BIOS, r.Facts.Microcode)
	for i, f := range r.Findings {
		if i == 0 || r.Findings[i-1].Status != OK {
			p.Line("")
		}
		if f.Status == OK {
			p.Line(statusLabels[OK] + f.Topic + ": " + f.Seen)
			continue
		}
		p.Wrap(statusLabels[f.Status], "%s: %s", f.Topic, f.Seen)
		p.Wrap(indent, "%s", f.Why)
		p.Line(indent + "Change: " + f.Fix)
	}
	r.addBootLine(&p)
	r.addCommands(&p)
	return p.Print(w)
}

func (r Report) addBootLine(p *term.Page) {
	line := r.bootLine()
	if line == "" {
		return
	}
	place := "the kernel's command line"
	if r.Facts.IsRaspberryPi() {
		place = "the one line of /boot/firmware/cmdline.txt"
	}
	p.Line("")
	p.Wrap("", "Add to %s, in place of any options of the same names:", place)
	p.Line("  " + line)
}

func (r Report) addCommands(p *term.Page) {
	var commands []Command
	for _, f := range r.Findings {
		for _, command := range f.Commands {
			if !slices.Contains(commands, command) {
				commands = append(commands, command)
			}
		}
	}
	if len(commands) == 0 {
		return
	}
	p.Line("")
	p.Line("Run as root, to change settings until the next boot:")
	for _, command := range commands {
		p.Line("  " + command.Do)
	}
	p.Line("")
	p.Line("To undo that:")
	for _, command := range slices.Backward(commands) {
		p.Line("  " + command.Undo)
	}
}
