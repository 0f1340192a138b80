package jitter

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/takt/takt/rt"
)

func (r *Run) idle() rt.Idle { return rt.Idle{Root: string(r.root)} }

// mendIdleStates restores what a killed run left disabled, which would flatter this one.
func (r *Run) mendIdleStates() {
	switch n, err := r.idle().Restore(); {
	case errors.Is(err, fs.ErrPermission):
		r.note("Another run has disabled idle states. If it has ended, run jitter restore as root.")
	case err != nil:
		r.note("A killed run left idle states disabled: %v.", err)
	case n > 0:
		r.note("A killed run had left %d idle states disabled; they were turned back on.", n)
	}
}

func (r *Run) settleIdleStates(cpus rt.CPUSet) (err error) {
	c, got := r.config, Keep
	switch c.CStates {
	case Keep:
	case Disable:
		without := slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool { return len(r.idle().States(cpu)) > 0 })
		if len(without) > 0 {
			r.note("CPU %v has no cpuidle states, so there were none to disable.", without)
		}
		if len(without) < len(cpus) {
			got, err = Disable, r.undos.Keep(r.idle().Disable(cpus, c.ExitLatency))
		}
	default:
		if err = r.undos.Keep(rt.HoldLatency(c.ExitLatency)); err == nil {
			got = Hold
		} else if c.CStates == "" && c.ExitLatency == 0 {
			r.refused, err = append(r.refused, refusal{"no hold on idle states", err}), nil
		}
	}
	r.got.cstates = got
	return err
}

func (r *Run) idleStates(t *thread) []rt.IdleState {
	if len(t.config.CPUs) == 0 || (r.config.SkipFigures && r.config.CStates != Disable) {
		return nil
	}
	return r.idle().States(t.config.CPUs[0])
}

// idleUse says what a CPU's idle states did between two readings.
func (r *Run) idleUse(before, after []rt.IdleState) (list []IdleState) {
	for i, s := range after[:min(len(before), len(after))] {
		use := IdleState{Name: s.Name, ExitLatency: Unknown, Entries: Unknown}
		// An idle CPU must be in some state: the kernel falls back on the first, whatever its exit latency.
		use.Barred = i > 0 && r.got.cstates != Keep && s.Above(r.config.ExitLatency)
		if s.ExitLatency >= 0 {
			use.ExitLatency = Nanos(s.ExitLatency)
		}
		if before[i].Entries >= 0 && s.Entries >= before[i].Entries {
			use.Entries = Count(s.Entries - before[i].Entries)
		}
		list = append(list, use)
	}
	return list
}
