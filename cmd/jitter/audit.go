package main

import (
	"context"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

func runAudit(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter audit", `Usage: jitter audit [flags]

Lists the settings of this machine that bear on latency: what was seen, why it
matters and what changes it. It ends with a boot line, and with commands and
their undo. It changes nothing, and needs no privilege, though root sees more.`, "Example:\n  jitter audit --cpus 2-3")
	var cpus rt.CPUSet
	const usage = "`list` of the CPUs meant for real-time work (default: those isolated, or else all but the first)"
	f.define(setting{"cpus", cpuSetValue(&cpus), usage})
	poll := f.Bool("poll", false, "advise for a loop that polls, not one that sleeps")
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
		affinity, err := machine.OwnAffinity()
		if err != nil {
			return exitError, err
		}
		cpus = machine.Host.RealTimeCPUs(affinity)
	}
	loop := audit.Sleeps
	if *poll {
		loop = audit.Polls
	}
	result := audit.New(machine.Host, cpus, loop)
	return exitOK, out.write(textAndJSON(result.WriteText, result))
}
