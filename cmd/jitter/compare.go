package main

import (
	"context"
	"errors"
	"math"

	"github.com/takt/takt/cmd/jitter/internal/compare"
	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/jitter"
)

func runCompare(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter compare", `Usage: jitter compare A B... [flags]

Sets results side by side: two as before and after, and more ranked by the worst.
It reads all that jitter report does. A directory is a group of repeated runs;
one directory alone, with --limit, is a fleet.`, `Examples:
  jitter compare before.json after.json --max-regression 10%
  jitter compare before/ after/ --max-regression p99=10%
  jitter compare fleet/ --limit max=100us --html fleet.html

Exit codes: 0 pass, or nothing to judge; 1 an error, or incomplete; 3 fail.`)
	options := compare.Options{Tolerance: compare.DefaultTolerance}
	f.define(limitSetting(&options.Limits))
	f.Func("max-regression", "fail if a figure is worse than A's by more than this `share` and by more than the runs vary, "+
		"repeatable: 10% judges every figure and the culprits, p99=10% or work.max=50% chooses one", options.Allow)
	out := newOutputs(f, "json", "html")
	var unit jitter.Nanos
	f.define(unitSetting(&unit))
	if err := f.parse(e, args, math.MaxInt); err != nil {
		return exitError, err
	}
	// A single directory or file is a fleet: results from many machines, which are judged by the limits and not against a baseline.
	if f.NArg() == 0 || (f.NArg() == 1 && len(options.Limits) == 0) {
		return exitError, errors.New("compare needs two files or directories, or more; see jitter compare --help")
	}
	options.Fleet = f.NArg() == 1
	if options.Fleet && options.Gates() {
		return exitError, errors.New("--max-regression needs a baseline, and something to compare with it")
	}
	inputs, err := compare.List(f.Args())
	if err == nil && options.Fleet {
		inputs, err = compare.Fleet(inputs[0])
	}
	if err == nil && len(options.Limits) > 0 {
		err = compare.CheckFlat(inputs...)
	}
	if err != nil {
		return exitError, err
	}
	if err := out.open(ctx, e, compare.Files(inputs)...); err != nil {
		return exitError, err
	}
	reduceGCFrequency()
	runs, err := files.UnlessInterrupted(ctx, func() ([]*compare.Run, error) { return compare.Load(inputs, unit, options), nil })
	if err != nil {
		return exitError, err
	}
	if options.Gates() {
		if err := compare.CheckDistinct(runs); err != nil {
			return exitError, err
		}
	}
	c := compare.Compare(runs, options)
	var errs []error
	if c.Overall() != jitter.Fail { // a failure keeps its exit code even if some file is unreadable
		for _, r := range runs {
			errs = append(errs, r.Err)
		}
	}
	errs = append(errs, out.write(renderers{"text": c.Text, "json": c.JSON, "html": c.HTML}))
	return exitCode(c.Overall(), true), errors.Join(errs...)
}
