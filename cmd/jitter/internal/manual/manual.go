// Package manual writes shell completion and the man page, from a description of the commands and their flags.
package manual

// A Command is the program itself, or one of its subcommands.
type Command struct {
	Name            string // "" for the program itself
	Summary         string // a one-line description
	About, Examples string // the help text above and below the list of flags
	Flags           []Flag
	Args            []string // the positional arguments to complete; nil means any file name, and empty means none
}

// A Flag is one long flag.
type Flag struct {
	Name    string
	Value   string // the name of the flag's argument, such as "file"; "" if it takes none
	Usage   string
	Choices []string // the values that completion offers for the argument
}

func (f Flag) takesFile() bool { return f.Value == "file" }

func subcommandNames(commands []Command) (names []string) {
	for _, c := range commands {
		if c.Name != "" {
			names = append(names, c.Name)
		}
	}
	return names
}
