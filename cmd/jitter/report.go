package main

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/jitter"
)

func runReport(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter report", `Usage: jitter report FILE [flags]

Renders a saved result, an interval log, or the output of cyclictest, oslat,
rtla timerlat or hwlatdetect; - is standard input.
With --limit it judges the result again, by those limits alone.`, `Examples:
  jitter report run.json --html run.html
  jitter report cyclictest.hist --limit wake.max=50us

Exit codes: as jitter's with --limit, and otherwise 0 unless there is an error.`)
	var limits []jitter.Limit
	f.define(limitSetting(&limits))
	out := newOutputs(f, "json", "html", "hlog", "junit", "perfetto")
	f.define(verboseSetting(&out.verbose))
	var unit jitter.Nanos
	f.define(unitSetting(&unit))
	if err := f.parse(e, args, 1); err != nil {
		return exitError, err
	}
	if f.NArg() == 0 {
		return exitError, errors.New("report needs a file; see jitter report --help")
	}
	if err := out.open(ctx, e, f.Args()...); err != nil {
		return exitError, err
	}
	reduceGCFrequency()
	r, err := files.UnlessInterrupted(ctx, func() (*jitter.Result, error) { return importer.Load(f.Arg(0), unit) })
	if err != nil {
		return exitError, err
	}
	code := exitOK
	if len(limits) > 0 {
		r.Judge(limits...)
		code = exitCode(r.Verdict, true)
	}
	return code, out.write(out.resultRenderers(r))
}

// reduceGCFrequency lets the heap grow fourfold between garbage collections.
// While results are read and reported, speed matters more than a small heap.
func reduceGCFrequency() { debug.SetGCPercent(300) }
