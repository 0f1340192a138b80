package manual

import (
	"fmt"
	"strings"
)

// zshEscaper escapes a description for use inside single quotes, in a spec of _arguments.
var zshEscaper = strings.NewReplacer(`'`, `'\''`, `\`, `\\`, `[`, `\[`, `]`, `\]`, `:`, `\:`)

// Zsh returns the completion script for zsh. The script can be installed in fpath, or sourced.
func Zsh(commands []Command) string {
	var b strings.Builder
	b.WriteString("#compdef jitter\n_jitter() {\n\tlocal -a subcommands=(\n")
	for _, c := range commands {
		if c.Name != "" {
			fmt.Fprintf(&b, "\t\t'%s:%s'\n", c.Name, zshEscaper.Replace(c.Summary))
		}
	}
	fmt.Fprintf(&b, `	)
	local command=
	if ((CURRENT > 2)) && [[ " %s " == *" $words[2] "* ]]; then
		command=$words[2]
		shift words
		((CURRENT--))
	elif ((CURRENT == 2)) && [[ $words[2] != -* ]]; then
		_describe command subcommands
		return
	fi
	case $command in
`, strings.Join(subcommandNames(commands), " "))
	for _, c := range commands {
		fmt.Fprintf(&b, "\t'%s') _arguments '--help[print the help]'", c.Name)
		for _, f := range c.Flags {
			if f.Value == "" {
				fmt.Fprintf(&b, " \\\n\t\t'--%s[%s]'", f.Name, zshEscaper.Replace(f.Usage))
				continue
			}
			action := zshCandidates(f.Choices, f.takesFile())
			fmt.Fprintf(&b, " \\\n\t\t'*--%s=[%s]:%s:%s'", f.Name, zshEscaper.Replace(f.Usage), zshEscaper.Replace(f.Value), action)
		}
		fmt.Fprintf(&b, " \\\n\t\t'*:argument:%s' ;;\n", zshCandidates(c.Args, c.Args == nil))
	}
	b.WriteString("\tesac\n}\nif [[ $funcstack[1] == _jitter ]]; then _jitter \"$@\"; else compdef _jitter jitter; fi\n")
	return b.String()
}

// zshCandidates returns the _arguments action that offers words, and also file names if files is true.
func zshCandidates(words []string, files bool) string {
	switch {
	case files && len(words) > 0:
		return "{compadd " + strings.Join(words, " ") + "; _files}"
	case files:
		return "_files"
	case len(words) > 0:
		return "(" + strings.Join(words, " ") + ")"
	}
	return " "
}
