package main

import (
	"context"
	"fmt"
)

// A command returns its exit code. With an error, that is 1.
type command func(ctx context.Context, e env, args []string) (int, error)

var commands = []struct {
	name, about string
	run         command
}{
	{"audit", "list the settings that bear on latency, and what changes them", runAudit},
	{"sweep", "measure what each step of tuning buys", runSweep},
	{"clocks", "measure the cost of reading the time", runClocks},
	{"profiles", "list the built-in profiles", runProfiles},
	{"restore", "turn back on the idle states that a killed run left off", runRestore},
}

// choose returns the command that a whole command line asks for, and its arguments.
func choose(args []string) (command, []string) {
	for _, c := range commands {
		if len(args) > 1 && args[1] == c.name {
			return c.run, args[2:]
		}
	}
	return measure, args[1:]
}

func commandList() (s string) {
	for _, c := range commands {
		s += fmt.Sprintf("\n  %-11s %s", c.name, c.about)
	}
	return s
}
