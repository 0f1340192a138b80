package main

import (
	"context"
	"fmt"

	"github.com/takt/takt/rt"
)

func runRestore(_ context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter restore", `Usage: jitter restore

Turns back on the idle states that a killed run with --cstates disable left off.
It leaves alone those that a live run needs off.`, "")
	if err := f.parse(e, args, 0); err != nil {
		return exitError, err
	}
	n, err := rt.Idle{}.Restore()
	if n > 0 {
		_, _ = fmt.Fprintf(e.stdout, "Turned %d idle states back on.\n", n)
	} else if err == nil {
		_, _ = fmt.Fprintln(e.stdout, "Nothing to restore.")
	}
	return exitOK, err
}
