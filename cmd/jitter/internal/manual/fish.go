package manual

import (
	"fmt"
	"strings"
)

// fishEscaper escapes a description for use inside single quotes.
var fishEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// Fish returns the completion script for fish.
func Fish(commands []Command) string {
	var b strings.Builder
	fmt.Fprintf(&b, `# Completion of jitter for fish.
function __jitter_command_is
    set -l words (commandline -opc)
    contains -- "$words[2]" %s; or set words[2] ''
    test "$words[2]" = "$argv[1]"
end
complete -c jitter -f
complete -c jitter -l help -d 'print the help'
`, strings.Join(subcommandNames(commands), " "))
	for _, c := range commands {
		line := fmt.Sprintf(`complete -c jitter -n '__jitter_command_is %s'`, c.Name)
		if c.Name != "" {
			fmt.Fprintf(&b, "complete -c jitter -n 'test (count (commandline -opc)) = 1' -a %s -d '%s'\n", c.Name, fishEscaper.Replace(c.Summary))
		}
		if c.Args == nil || len(c.Args) > 0 {
			b.WriteString(line + fishCandidates(c.Args, c.Args == nil) + "\n")
		}
		for _, f := range c.Flags {
			value := ""
			if f.Value != "" {
				value = " -r" + fishCandidates(f.Choices, f.takesFile())
			}
			fmt.Fprintf(&b, "%s -l %s%s -d '%s'\n", line, f.Name, value, fishEscaper.Replace(f.Usage))
		}
	}
	return b.String()
}

// fishCandidates returns the options of fish's complete command that offer words, and also file names if files is true.
func fishCandidates(words []string, files bool) string {
	code := " -f"
	if files {
		code = " -F"
	}
	if len(words) > 0 {
		code += " -a '" + strings.Join(words, " ") + "'"
	}
	return code
}
