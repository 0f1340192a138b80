package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/takt/takt/cmd/jitter/internal/manual"
	"github.com/takt/takt/cmd/jitter/internal/profile"
	"github.com/takt/takt/jitter"
)

func runCompletion(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter completion", "Usage: jitter completion bash|zsh|fish\n\nPrints completion of commands and flags for that shell.",
		"Example:\n  source <(jitter completion bash)")
	if err := f.parse(e, args, 1); err != nil {
		return exitError, err
	}
	write, ok := map[string]func([]manual.Command) string{"bash": manual.Bash, "zsh": manual.Zsh, "fish": manual.Fish}[f.Arg(0)]
	if !ok {
		return exitError, errors.New("completion needs the name of a shell: bash, zsh or fish")
	}
	_, err := io.WriteString(e.stdout, write(describeCommands(ctx)))
	return exitOK, err
}

func runMan(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter man", "Usage: jitter man\n\nPrints the man page.", "Example:\n  jitter man | man -l -")
	if err := f.parse(e, args, 0); err != nil {
		return exitError, err
	}
	_, err := io.WriteString(e.stdout, manual.Man(describeCommands(ctx), jitter.Version()))
	return exitOK, err
}

// describeCommands returns the help and the flags of every command, starting with jitter itself. It collects them by running each
// command with --help.
func describeCommands(ctx context.Context) []manual.Command {
	positional := map[string][]string{"completion": {"bash", "zsh", "fish"}, "profiles": profile.Names()}
	root := subcommand{summary: "measure how late this machine wakes a thread, whether that passes, and why not", run: measure}
	var described []manual.Command
	for _, c := range append([]subcommand{root}, commands()...) {
		d := manual.Command{Name: c.name, Summary: c.summary}
		var help strings.Builder
		inspect := func(f flags, maxArgs int) {
			d.About = f.about
			d.Examples = f.examples
			d.Args = positional[c.name]
			if maxArgs == 0 {
				d.Args = []string{}
			}
			f.VisitAll(func(flag *pflag.Flag) {
				value, usage := pflag.UnquoteUsage(flag)
				d.Flags = append(d.Flags, manual.Flag{Name: flag.Name, Value: value, Usage: usage, Choices: flag.Annotations[choicesKey]})
			})
		}
		_, _ = c.run(ctx, env{stdout: &help, stderr: io.Discard, inspect: inspect}, []string{"--help"})
		if d.About == "" { // cyclictest and oslat have their own flag parsers, which do not call inspect
			d.About = help.String()
		}
		described = append(described, d)
	}
	return described
}
