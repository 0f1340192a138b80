package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/takt/takt/internal/cyclictest"
	"github.com/takt/takt/internal/output"
	"github.com/takt/takt/internal/report"
	"github.com/takt/takt/jitter"
)

func runCyclictest(ctx context.Context, e env, args []string) (int, error) {
	options, err := cyclictest.Parse(append([]string{"cyclictest"}, args...))
	switch {
	case err != nil:
		return exitError, err
	case options.Help:
		_, err = io.WriteString(e.stdout, cyclictest.Usage())
		return exitOK, err
	case options.Version:
		_, err = fmt.Fprintf(e.stdout, "cyclictest V 2.60 (takt %s)\n", jitter.Version())
		return exitOK, err
	}
	run := cyclictest.Run{Options: options, Stdout: e.stdout, Stderr: e.stderr}
	if _, rows, ok := report.Screen(e.stdout); ok {
		run.Rows = rows
	}
	var files [2]*output.File
	for i, name := range []string{options.HistFile, options.JSON} {
		if name != "" {
			if files[i], err = output.Open(ctx, name, e.stdout); err != nil {
				return exitError, err
			}
		}
	}
	if files[0] != nil && files[1] != nil && !files[0].IsStdout() && files[0].Same(files[1]) {
		return exitError, fmt.Errorf("--histfile and --json both name %s", options.JSON)
	}
	done, err := run.Measure(ctx)
	for i, render := range []func(io.Writer) error{run.Histogram, run.WriteJSON} {
		if done && files[i] != nil {
			err = errors.Join(err, files[i].Write(render), files[i].Close())
		}
	}
	if errors.Is(err, cyclictest.ErrLockMemory) {
		return exitLockMemory, err
	}
	return exitOK, err
}
