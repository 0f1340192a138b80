package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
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

// parse reads args, of which at most maxWords may be other than flags. If they
// ask for help it prints that and returns pflag.ErrHelp.
func (f flags) parse(e env, args []string, maxWords int) error {
	if e.inspect != nil {
		e.inspect(f, maxWords)
	}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-test.") { // which pflag skips in silence
			return fmt.Errorf("unknown flag: %s", arg)
		}
	}
	err := f.Parse(args)
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", bad.GetFlag().Name, errors.Unwrap(bad))
	}
	switch {
	case errors.Is(err, pflag.ErrHelp):
		if f.HasFlags() {
			const noise = "[=true|false]" // pflag adds it to a boolean flag
			usages := strings.ReplaceAll(f.FlagUsagesWrapped(80), noise, strings.Repeat(" ", len(noise)))
			f.about += "\n\nFlags:\n" + strings.TrimRight(usages, "\n")
		}
		_, _ = fmt.Fprintln(e.stdout, strings.TrimSpace(f.about+"\n\n"+f.examples))
		return err
	case err != nil:
		return fmt.Errorf("%w; see %s --help", err, f.Name())
	case f.NArg() > maxWords:
		return fmt.Errorf("unexpected word %q; see %s --help", f.Arg(maxWords), f.Name())
	}
	return nil
}

// value defines a flag that parse reads into to.
func value[T any](f flags, to *T, name string, parse func(string) (T, error), usage string) {
	f.Func(name, usage, func(s string) (err error) {
		*to, err = parse(s)
		return err
	})
}

func text(s string) (string, error) {
	if strings.TrimSpace(s) == "" {
		return "", errors.New("the value is empty")
	}
	return s, nil
}

func word[T ~string](s string) (T, error) {
	s, err := text(s)
	return T(strings.ToLower(strings.TrimSpace(s))), err
}

func parsePositive(s string) (time.Duration, error) {
	d, err := units.ParseDuration(s)
	if err == nil && d == 0 {
		err = errors.New("it must be above zero")
	}
	return d, err
}

func limitFlag(f flags, to *[]jitter.Limit) {
	const usage = "a `bound` for every thread, repeatable: " +
		"max=50us, p99.9=20us, missed=0, missed=0.1%, wake.max=30us, finish.max=80us, hardware.max=10us, duration=12h"
	f.Func("limit", usage, func(s string) error {
		l, err := jitter.ParseLimit(s)
		*to = append(*to, l)
		return err
	})
}

func parseCPUs(s string) (rt.CPUSet, error) {
	if s == "all" {
		return rt.AllowedCPUs()
	}
	cpus, err := rt.ParseCPUSet(s)
	if err == nil && len(cpus) == 0 {
		err = errors.New("the list is empty; write it like 0,2-5 or all")
	}
	return cpus, err
}

func parsePriority(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 || n > 99 {
		return 0, fmt.Errorf("%q is not a priority from 1 to 99; for none, use --policy other", s)
	}
	return n, nil
}

func parseSpin(s string) (time.Duration, error) {
	if s == "auto" {
		return ticker.SpinAuto, nil
	}
	return units.ParseDuration(s)
}
