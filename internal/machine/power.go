package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/rt"
)

func (r Root) governors(cpus rt.CPUSet) Fact[Governors] {
	var governors Governors
	anyKnown := false
	for _, cpu := range cpus {
		governor := textFact(r.text(GovernorFile(cpu)))
		governors = append(governors, governor)
		anyKnown = anyKnown || governor.Known
	}
	if !anyKnown {
		return Fact[Governors]{}
	}
	slices.SortFunc(governors, func(a, b Fact[string]) int { return cmp.Compare(a.String(), b.String()) })
	return known(slices.Compact(governors))
}

func (r Root) turbo() Fact[Switch] {
	noTurbo := r.switchFact(NoTurboFile)
	if noTurbo.Known {
		return known(!noTurbo.Value)
	}
	return r.switchFact(BoostFile)
}

// idleStates returns the idle states that are enabled on any of cpus. The fact is unknown if any state's exit latency is.
func (r Root) idleStates(cpus rt.CPUSet) Fact[IdleStates] {
	var states []rt.IdleState
	for _, cpu := range cpus {
		states = append(states, rt.Idle{Root: string(r)}.States(cpu)...)
	}
	if len(states) == 0 {
		noDriver := r.text(CPUDir+"cpuidle/current_driver") == "none"
		return Fact[IdleStates]{Value: IdleStates{NoDriver: noDriver}, Known: noDriver}
	}
	slices.SortStableFunc(states, func(a, b rt.IdleState) int { return cmp.Compare(a.ExitLatency, b.ExitLatency) })
	var enabled []IdleState
	for _, s := range states {
		if s.ExitLatency < 0 {
			return Fact[IdleStates]{}
		}
		state := IdleState{Name: s.Name, ExitLatency: s.ExitLatency}
		if !s.Disabled && !slices.Contains(enabled, state) {
			enabled = append(enabled, state)
		}
	}
	return known(IdleStates{Enabled: enabled})
}

// DeepIdleSwitches returns the "disable" file of each enabled idle state of cpus that takes longer than maxLatency to leave.
func (r Root) DeepIdleSwitches(cpus rt.CPUSet, maxLatency time.Duration) (files []string) {
	for _, cpu := range cpus {
		dir := fmt.Sprintf("%scpu%d/cpuidle/", CPUDir, cpu)
		for _, state := range slices.Sorted(slices.Values(r.dirNames(dir))) {
			file := dir + state + "/disable"
			if r.text(file) == "0" && parseMicroseconds(r.text(dir+state+"/latency")) > maxLatency {
				files = append(files, file)
			}
		}
	}
	return files
}

// GovernorFile returns the file that names the frequency governor of cpu.
func GovernorFile(cpu int) string {
	return fmt.Sprintf("%scpu%d/cpufreq/scaling_governor", CPUDir, cpu)
}

// The files that control turbo. The intel_pstate driver has NoTurboFile, and other drivers have BoostFile.
const (
	NoTurboFile = CPUDir + "intel_pstate/no_turbo"
	BoostFile   = CPUDir + "cpufreq/boost"
)
