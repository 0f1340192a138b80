package run

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/undo"
	"github.com/takt/takt/rt"
)

// idleCheckEvery is how often a run that disabled idle states checks that they are still disabled.
const idleCheckEvery = time.Second

// idleStates restricts the idle states (C-states) of the measured CPUs, and measures how the CPUs use them.
type idleStates struct {
	files       rt.Idle        // access to the states in sysfs
	exitLatency time.Duration  // the highest exit latency of a state that stays allowed
	obtained    result.CStates // the restriction that took effect

	first     map[int][]rt.IdleState // each CPU's states at the start of the run, by CPU number
	nextCheck rt.Time                // when check reads the states again
}

// restoreIdleStates re-enables the idle states that a killed run left disabled. They would make this run look better than it should.
func restoreIdleStates(p *Plan, n *notes) {
	switch count, err := (rt.Idle{Root: string(p.Root)}).Restore(); {
	case errors.Is(err, fs.ErrPermission):
		n.add("Another run has disabled idle states. If it has ended, run jitter restore as root.")
	case err != nil:
		n.addf("A killed run left idle states disabled: %v.", err)
	case count > 0:
		n.addf("A killed run had left %d idle states disabled; they were turned back on.", count)
	}
}

// apply restricts the idle states of cpus as p.CStates says, and adds the undo to undos. If the plan leaves the idle states at
// their default, a failure is only noted in n.
func (s *idleStates) apply(p *Plan, cpus rt.CPUSet, undos *undo.Stack, n *notes) error {
	*s = idleStates{files: rt.Idle{Root: string(p.Root)}, exitLatency: p.ExitLatency, obtained: result.Keep}
	switch p.CStates {
	case result.Keep:
		return nil
	case result.Disable:
		return s.disable(cpus, undos, n)
	}
	err := undos.Keep(rt.HoldLatency(p.ExitLatency))
	switch {
	case err == nil:
		s.obtained = result.Hold
	case p.CStates == "" && p.ExitLatency == 0:
		n.refuse("no hold on idle states", err)
		return nil
	}
	return err
}

func (s *idleStates) disable(cpus rt.CPUSet, undos *undo.Stack, n *notes) error {
	without := slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool { return len(s.files.States(cpu)) > 0 })
	if len(without) > 0 {
		n.addf("CPU %v has no cpuidle states, so there were none to disable.", without)
	}
	if len(without) == len(cpus) {
		return nil
	}
	s.obtained = result.Disable
	return undos.Keep(s.files.Disable(cpus, s.exitLatency))
}

// begin reads the idle states of cpus, as the baseline for check and use.
func (s *idleStates) begin(cpus rt.CPUSet) {
	s.first = map[int][]rt.IdleState{}
	for _, cpu := range cpus {
		s.first[cpu] = s.files.States(cpu)
	}
}

// check returns a note if a state that the run disabled has been enabled again, and otherwise "". It returns at most one note in a
// run.
func (s *idleStates) check() (note string) {
	if s.obtained != result.Disable || rt.Now() < s.nextCheck {
		return ""
	}
	s.nextCheck = rt.Now().Add(idleCheckEvery)
	for cpu, first := range s.first {
		for i, now := range s.files.States(cpu) {
			if i < len(first) && first[i].Disabled && !now.Disabled {
				s.nextCheck = grid.Never
				return fmt.Sprintf("The idle state %s of CPU %d was turned back on during the run.", now.Name, now.CPU)
			}
		}
	}
	return ""
}

// use returns how each CPU has used its idle states since begin.
func (s *idleStates) use() map[int][]result.IdleState {
	all := map[int][]result.IdleState{}
	for cpu, first := range s.first {
		all[cpu] = s.between(first, s.files.States(cpu))
	}
	return all
}

// between returns how one CPU used each of its idle states between the readings before and after.
func (s *idleStates) between(before, after []rt.IdleState) (list []result.IdleState) {
	for i, state := range after[:min(len(before), len(after))] {
		use := result.IdleState{Name: state.Name, ExitLatency: result.UnknownIfNegative(result.Nanos(state.ExitLatency)), Entries: result.Unknown}
		// An idle CPU must be in some state: the kernel falls back on the first, whatever its exit latency.
		use.Barred = i > 0 && s.obtained != result.Keep && state.Above(s.exitLatency)
		if before[i].Entries >= 0 {
			use.Entries = result.UnknownIfNegative(result.Count(state.Entries - before[i].Entries))
		}
		list = append(list, use)
	}
	return list
}
