package main

import (
	"context"
	"fmt"
	"path/filepath"
)

// A command runs one subcommand, and returns its exit code.
type command func(ctx context.Context, e env, args []string) (int, error)

type subcommand struct {
	name, summary string
	run           command
}

func commands() []subcommand {
	return []subcommand{
		{"watch", "measure how late any program wakes, unchanged, and why", runWatch},
		{"audit", "list the settings that bear on latency, and what changes them", runAudit},
		{"sweep", "measure what each step of tuning buys", runSweep},
		{"clocks", "measure the cost of reading the time", runClocks},
		{"report", "render a saved result, or another tool's, and judge it again", runReport},
		{"compare", "set results side by side: before and after, or a fleet", runCompare},
		{"cyclictest", "take cyclictest's flags, and print its output", runCyclictest},
		{"oslat", "take oslat's flags, and print its output", runOslat},
		{"profiles", "list the built-in profiles", runProfiles},
		{"restore", "turn back on the idle states that a killed run left off", runRestore},
		{"completion", "print completion for bash, zsh or fish", runCompletion},
		{"man", "print the man page", runMan},
	}
}

// chooseCommand returns the command that the whole command line args selects, and the arguments for that command. A binary that is
// named cyclictest or oslat, as through a symlink, acts as that tool. The default command is measure.
func chooseCommand(args []string) (command, []string) {
	switch filepath.Base(args[0]) {
	case "cyclictest":
		return runCyclictest, args[1:]
	case "oslat":
		return runOslat, args[1:]
	}
	for _, c := range commands() {
		if len(args) > 1 && args[1] == c.name {
			return c.run, args[2:]
		}
	}
	return measure, args[1:]
}

// commandList returns the lines of the help that list the subcommands.
func commandList() (s string) {
	for _, c := range commands() {
		s += fmt.Sprintf("\n  %-11s %s", c.name, c.summary)
	}
	return s
}
