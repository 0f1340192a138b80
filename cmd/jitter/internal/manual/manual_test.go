package manual

import (
	"strings"
	"testing"
)

// commands have a flag of each kind, and text that is special to every shell and to roff.
var commands = []Command{
	{Summary: "measure", About: ".starts like a request", Examples: "jitter --unit ns", Args: []string{}, Flags: []Flag{
		{Name: "unit", Value: "unit", Usage: `it's [µs]: or \n`, Choices: []string{"us", "ns"}},
		{Name: "json", Value: "file", Usage: "where to write"},
		{Name: "poll", Usage: "never sleep"},
	}},
	{Name: "report", Summary: "render another tool's file", About: "Usage: jitter report FILE"},
	{Name: "completion", Summary: "print completion", Args: []string{"bash", "zsh"}},
}

func TestEachOutputOffersAndEscapes(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		parts      []string
	}{
		{"bash", Bash(commands), []string{
			`flags='--help --unit --json --poll'`,
			`--unit) words='us ns' ;;`,
			`--json) words='' files=yes ;;`,
			`((COMP_CWORD == 1)) && words='report completion'`,
			`else words='' files=yes; fi`,
			`else words='bash zsh'; fi`,
		}},
		{"zsh", Zsh(commands), []string{
			`'report:render another tool'\''s file'`,
			`'*--unit=[it'\''s \[µs\]\: or \\n]:unit:(us ns)'`,
			`'*--json=[where to write]:file:_files'`,
			`'--poll[never sleep]'`,
			`'*:argument:(bash zsh)'`,
		}},
		{"fish", Fish(commands), []string{
			`-a report -d 'render another tool\'s file'`,
			`-l unit -r -f -a 'us ns' -d 'it\'s [µs]: or \\n'`,
			`-l json -r -F -d`,
			`-l poll -d`,
			`'__jitter_command_is report' -F`,
			`'__jitter_command_is completion' -f -a 'bash zsh'`,
		}},
		{"man", Man(commands, "v1-rc"), []string{
			`"takt v1\-rc"`,
			"\n" + `\&.starts like a request`,
			`\fB\-\-unit\fR \fIunit\fR` + "\n" + `\&it\(aqs [us]: or \en`,
			`\&jitter \-\-unit ns`,
			".SH JITTER REPORT\n",
		}},
	} {
		for _, part := range tt.parts {
			if !strings.Contains(tt.text, part) {
				t.Errorf("%s lacks %s:\n%s", tt.name, part, tt.text)
			}
		}
	}
}
