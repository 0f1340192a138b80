package manual

import (
	"fmt"
	"strings"
)

// Bash returns the completion script for bash. The script does not need the bash-completion package.
func Bash(commands []Command) string {
	var b strings.Builder
	fmt.Fprintf(&b, `# Completion of jitter for bash.
_jitter() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} command= flags= words= files=
	# Bash makes three words of --flag=value.
	if [[ $word == = ]]; then
		word=
	elif [[ $before == = ]]; then
		before=${COMP_WORDS[COMP_CWORD-2]}
	fi
	if ((COMP_CWORD > 1)) && [[ " %s " == *" ${COMP_WORDS[1]} "* ]]; then
		command=${COMP_WORDS[1]}
	fi
	case $command in
`, strings.Join(subcommandNames(commands), " "))
	for _, c := range commands {
		names := []string{"--help"}
		for _, f := range c.Flags {
			names = append(names, "--"+f.Name)
		}
		fmt.Fprintf(&b, "\t'%s')\n\t\tflags='%s'\n\t\tcase $before in\n", c.Name, strings.Join(names, " "))
		for _, f := range c.Flags {
			if f.Value != "" {
				fmt.Fprintf(&b, "\t\t--%s) %s ;;\n", f.Name, bashCandidates(f.Choices, f.takesFile()))
			}
		}
		rest := bashCandidates(c.Args, c.Args == nil)
		if c.Name == "" {
			rest = "((COMP_CWORD == 1)) && " + bashCandidates(subcommandNames(commands), false)
		}
		fmt.Fprintf(&b, "\t\t*) if [[ $word == -* ]]; then words=$flags; else %s; fi ;;\n\t\tesac\n\t\t;;\n", rest)
	}
	b.WriteString(`	esac
	mapfile -t COMPREPLY < <(
		compgen -W "$words" -- "$word"
		[[ -z $files ]] || compgen -f -- "$word"
	)
	[[ -z $files ]] || compopt -o filenames 2>/dev/null
	return 0
}
complete -F _jitter jitter
`)
	return b.String()
}

// bashCandidates returns the bash code that offers words, and also file names if files is true.
func bashCandidates(words []string, files bool) string {
	code := "words='" + strings.Join(words, " ") + "'"
	if files {
		code += " files=yes"
	}
	return code
}
