package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/profile"
	"github.com/takt/takt/cmd/jitter/internal/term"
)

func runProfiles(_ context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter profiles", "Usage: jitter profiles [NAME]\n\nLists the built-in profiles, or prints one.",
		"Example:\n  jitter profiles audio > mine.toml; jitter --profile mine.toml")
	if err := f.parse(e, args, 1); err != nil {
		return exitError, err
	}
	if f.NArg() > 0 && !slices.Contains(profile.Names(), f.Arg(0)) {
		return exitError, fmt.Errorf("there is no profile %q, only %s", f.Arg(0), strings.Join(profile.Names(), ", "))
	}
	var p term.Page
	for _, name := range profile.Names() {
		text, err := profile.Text(name)
		if err != nil {
			return exitError, err
		}
		if name == f.Arg(0) {
			_, err := e.stdout.Write(text)
			return exitOK, err
		}
		summary, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
		p.Wrap(fmt.Sprintf("%-16s", name), "%s", summary)
	}
	_, err := fmt.Fprint(e.stdout, &p)
	return exitOK, err
}
