package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/compare"
	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

func runCompare(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter compare", `Usage: jitter compare A B... [flags]

Sets results side by side: two as before and after, and more ranked by the worst.
It reads all that jitter report does.`, `Examples:
  jitter compare before.json after.json --max-regression 10%
  jitter compare fleet/*.json --limit max=100us --html fleet.html

Exit codes: 0 pass, or nothing to judge; 1 an error, or incomplete; 3 fail.`)
	options := compare.Options{Tolerance: compare.DefaultTolerance}
	limitFlag(f, &options.Limits)
	value(f, &options.Tolerance, "max-regression", parseShare,
		"fail if a figure is worse than A's by more than this `share`, such as 10%, and by more than the runs vary")
	out := newOutputs(f, "html")
	unit := unitFlag(f)
	if err := f.parse(e, args, math.MaxInt); err != nil {
		return exitError, err
	}
	options.Gated = f.Changed("max-regression")
	// One file is a fleet of one, if there are limits to judge it by.
	if f.NArg() == 0 || (f.NArg() == 1 && len(options.Limits) == 0) {
		return exitError, errors.New("compare needs two files or more; see jitter compare --help")
	}
	if err := out.open(ctx, e, f.Args()...); err != nil {
		return exitError, err
	}
	collectRarely()
	runs, err := files.UnlessInterrupted(ctx, func() ([]*compare.Run, error) { return compare.Load(f.Args(), *unit, options), nil })
	if err != nil {
		return exitError, err
	}
	c := compare.Compare(runs, options)
	var errs []error
	if c.Overall() != jitter.Fail { // a failure keeps its exit code even if some file is unreadable
		for _, r := range runs {
			errs = append(errs, r.Err)
		}
	}
	errs = append(errs, out.write(renderers{"text": c.Text, "html": c.HTML}))
	return exitCode(c.Overall(), true), errors.Join(errs...)
}

func parseShare(s string) (float64, error) {
	n, rest := units.Cut(s)
	if n == nil || strings.TrimSpace(rest) != "%" {
		return 0, fmt.Errorf("%q is not a share such as 10%%", s)
	}
	percent, _ := n.Float64()
	return percent / 100, nil
}
