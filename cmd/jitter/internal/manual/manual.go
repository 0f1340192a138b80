// Package manual writes shell completion and the man page, from a description of the commands and their flags.
package manual

// A Command is the program itself, or one of its subcommands.
type Command struct {
	Name            string // "" for the program itself
	Summary         string
	About, Examples string // as its help has them
	Flags           []Flag
	Words           []string // the arguments that may follow it; nil is any file
}

// A Flag is one long flag.
type Flag struct {
	Name    string
	Value   string // what its value is called; "" if it takes none
	Usage   string
	Choices []string // the values to complete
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
