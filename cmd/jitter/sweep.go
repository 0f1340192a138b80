package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/sweep"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

func runSweep(ctx context.Context, e env, args []string) (int, error) {
	f := newFlags("jitter sweep", `Usage: jitter sweep [flags]

Measures, in alternating rounds, what each step of tuning buys on this machine,
and what it costs. Given limits, it finds the shortest period and the cheapest
settings that meet them, and prints the command that confirms them and the
same settings in Go.`, `Example:
  sudo jitter sweep --period 100us --limit p99=20us --load all

Exit codes: 0 some settings met the limits, or no limits; 1 an error; 3 none did.`)
	s := newSettings(time.Minute)
	s.sweepFlags(f)
	s.profileFlag(f)
	out := newOutputs(f, "json")
	out.saveJSONOnFailure = true
	if err := f.parse(e, args, 0); err != nil {
		return exitError, err
	}
	if err := s.applyProfile(f, "duration", "json"); err != nil {
		return exitError, err
	}
	if err := s.chooseSweepCPU(); err != nil {
		return exitError, err
	}
	if err := errors.Join(s.Validate(), out.open(ctx, e, s.inputs()...)); err != nil {
		return exitError, err
	}
	begin := time.Now()
	total := s.Duration
	allowExit := postponeExit()
	defer allowExit()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := s.startLoad(ctx, cancel); err != nil {
		return exitError, err
	}
	var disturbances []string
	s.runningLoad.Monitor(func(note string) {
		disturbances = append(disturbances, note)
		cancel() // steps with and without the load cannot be compared
	})
	s.Duration -= time.Since(begin)
	stopProgress := term.ReportProgress(e.stderr, heartbeatEvery, func() string {
		return fmt.Sprintf("sweeping: %s of at most %s", units.Exact(time.Since(begin).Round(time.Second)), units.Exact(total))
	})
	plan := sweep.Sweep{
		Config:   s.Config,
		Loads:    s.loads,
		LoadCPUs: s.loadCPUs,
		Measure:  jitter.Measure,
		Now:      rt.Now,
		FindTick: sweep.FindKernelTick,
	}
	r, err := plan.Run(ctx)
	errLoad := s.runningLoad.Stop()
	allowExit()
	out.display.Go(stopProgress)
	if err != nil {
		out.display.Wait()
		return exitError, errors.Join(err, errLoad)
	}
	if len(disturbances) > 0 {
		r.Invalidate()
	}
	r.Notes = slices.Concat(r.Notes, disturbances, s.loadNotes(s.CPUs))
	if len(s.unusedKeys) > 0 {
		r.Notes = append(r.Notes, "A sweep makes no use of the profile's "+strings.Join(s.unusedKeys, ", ")+".")
	}
	return exitCode(r.Verdict, len(r.Limits) > 0), errors.Join(errLoad, out.write(textAndJSON(r.Text, r)))
}

// sweepFlags defines in f the flags that jitter sweep accepts. The sweep varies the other settings itself.
func (s *settings) sweepFlags(f flags) {
	accepted := []string{"period", "duration", "cpus", "limit", "load", "load-cpus", "work", "priority"}
	f.define(slices.DeleteFunc(s.table(), func(row setting) bool { return !slices.Contains(accepted, row.name) })...)
	f.Lookup("duration").Usage = "`time` for the whole sweep (default 1m)"
	f.Lookup("cpus").Usage = cpusUsage + " (default: the last isolated one, or else the last)"
}

// chooseSweepCPU sets s.CPUs to the last of the CPUs that a run would measure by default, unless the user named CPUs.
func (s *settings) chooseSweepCPU() error {
	if len(s.CPUs) > 0 {
		return nil
	}
	affinity, err := machine.OwnAffinity()
	if err != nil {
		return err
	}
	d, err := machine.Host.DefaultCPUs(affinity)
	if err != nil {
		return err
	}
	s.CPUs = d.Last()
	return nil
}
