package main

import (
	"context"
	"io"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

func runAudit(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter audit", `Usage: jitter audit [flags]

Lists the settings of this machine that bear on latency: what was seen, why it
matters and what changes it. It changes nothing, and needs no privilege.`, "Example:\n  jitter audit --cpus 2-3")
	var cpus rt.CPUSet
	value(f, &cpus, "cpus", parseCPUs, "`list` of the CPUs meant for real-time work (default: those isolated, or else all but the first)")
	out := newOutputs(f, "json")
	if err := f.parse(e, args, 0); err != nil {
		return exitError, err
	}
	if _, err := machine.Host.ChooseCPUs(cpus, nil); err != nil {
		return exitError, err
	}
	if err := out.open(ctx, e); err != nil {
		return exitError, err
	}
	if len(cpus) == 0 {
		cpus = machine.Host.RealTimeCPUs()
	}
	result := audit.New(machine.Host.Inspect(cpus), cpus)
	return exitOK, out.write(renderers{
		"text": result.WriteText,
		"json": func(w io.Writer) error { return report.JSON(w, result) },
	})
}
