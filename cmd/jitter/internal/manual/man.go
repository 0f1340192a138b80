package manual

import (
	"fmt"
	"strings"
)

var roffEscaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "µ", "u")

// roff escapes text for roff, so that no line of it is interpreted as a formatting request.
func roff(text string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		b.WriteString(`\&` + roffEscaper.Replace(line) + "\n")
	}
	return b.String()
}

// Man returns the man page in roff format. commands[0] must be the program itself.
func Man(commands []Command, version string) string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH JITTER 1 \"\" \"takt %s\" \"User Commands\"\n.nh\n.ad l\n", roffEscaper.Replace(version))
	fmt.Fprintf(&b, ".SH NAME\njitter \\- %s\n", roffEscaper.Replace(commands[0].Summary))
	for _, c := range commands {
		if c.Name == "" {
			b.WriteString(".SH DESCRIPTION\n")
		} else {
			fmt.Fprintf(&b, ".SH JITTER %s\n", strings.ToUpper(c.Name))
		}
		b.WriteString(".nf\n" + roff(c.About) + ".fi\n")
		for _, f := range c.Flags {
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", roffEscaper.Replace("--"+f.Name), roffEscaper.Replace(f.Value), roff(f.Usage))
		}
		if c.Examples != "" {
			b.WriteString(".PP\n.nf\n" + roff(c.Examples) + ".fi\n")
		}
	}
	return b.String()
}
