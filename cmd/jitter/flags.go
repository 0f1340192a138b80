package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// flags is one command's flags, and the text above and below them in its help.
type flags struct {
	*pflag.FlagSet
	about, examples string
}

func newFlags(name, about, examples string) flags {
	f := flags{pflag.NewFlagSet(name, pflag.ContinueOnError), about, examples}
	f.SortFlags = false
	f.SetOutput(io.Discard)
	return f
}

// A setting declares one flag. Its value is parsed as soon as the flag is read.
type setting struct {
	name  string
	value value
	usage string
}

// choicesKey is the pflag annotation that holds the values which shell completion offers for a flag.
const choicesKey = "choices"

func (f flags) define(settings ...setting) {
	for _, s := range settings {
		if s.value.boolean != nil {
			f.BoolVar(s.value.boolean, s.name, false, s.usage)
		} else {
			f.Func(s.name, s.usage, s.value.set)
		}
		f.Lookup(s.name).Annotations = map[string][]string{choicesKey: s.value.choices}
	}
}

// parse reads args, of which at most maxArgs may be positional. If args ask for help, it prints the help and returns pflag.ErrHelp.
func (f flags) parse(e env, args []string, maxArgs int) error {
	if e.inspect != nil {
		e.inspect(f, maxArgs)
	}
	err := f.Parse(args)
	for _, arg := range args {
		if strings.HasPrefix(arg, "-test.") && !slices.Contains(f.Args(), arg) { // pflag silently skips such flags
			return fmt.Errorf("unknown flag: %s", arg)
		}
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", bad.GetFlag().Name, errors.Unwrap(bad))
	}
	switch {
	case errors.Is(err, pflag.ErrHelp):
		if f.HasFlags() {
			const boolSuffix = "[=true|false]" // pflag adds it to a boolean flag
			usages := strings.ReplaceAll(f.FlagUsagesWrapped(80), boolSuffix, strings.Repeat(" ", len(boolSuffix)))
			f.about += "\n\nFlags:\n" + strings.TrimRight(usages, "\n")
		}
		_, _ = fmt.Fprintln(e.stdout, strings.TrimSpace(f.about+"\n\n"+f.examples))
		return err
	case err != nil:
		return fmt.Errorf("%w; see %s --help", err, f.Name())
	case f.NArg() > maxArgs:
		return fmt.Errorf("unexpected word %q; see %s --help", f.Arg(maxArgs), f.Name())
	}
	return nil
}
