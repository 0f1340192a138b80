package audit

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// An outcome is the status of a check, and the value that the check saw.
type outcome struct {
	status Status
	seen   string
}

// okIf returns the outcome for fact: Unknown if the fact is not known, OK if good is true, and otherwise Warn. The functions below
// call it, each with a common condition.
func okIf[T any](fact machine.Fact[T], good bool) outcome {
	switch {
	case !fact.Known:
		return outcome{Unknown, fact.String()}
	case good:
		return outcome{OK, fact.String()}
	}
	return outcome{Warn, fact.String()}
}

func oneOf[T comparable](fact machine.Fact[T], good ...T) outcome {
	return okIf(fact, slices.Contains(good, fact.Value))
}

func equals[T comparable](fact machine.Fact[T], good T) outcome { return oneOf(fact, good) }

func hasAll(fact machine.Fact[machine.Words], words ...string) outcome {
	return okIf(fact, fact.Value.Has(words...))
}

// covers returns OK if the CPU list in fact includes all of cpus.
func covers(fact machine.Fact[machine.CPUs], cpus rt.CPUSet) outcome {
	return okIf(fact, len(cpus.Without(rt.CPUSet(fact.Value))) == 0)
}

// allPerformance returns OK if every CPU has the cpufreq governor "performance".
func allPerformance(fact machine.Fact[machine.Governors]) outcome {
	good := true
	for _, governor := range fact.Value {
		if !governor.Known {
			return outcome{Unknown, fact.String()}
		}
		good = good && governor.Value == "performance"
	}
	return okIf(fact, good)
}

// maxExitLatency is the longest exit latency of an idle state that passes.
const maxExitLatency = 10 * time.Microsecond

// allShallow returns OK if no enabled idle state has an exit latency above maxExitLatency.
func allShallow(fact machine.Fact[machine.IdleStates]) outcome {
	deep := func(state machine.IdleState) bool { return state.ExitLatency > maxExitLatency }
	return okIf(fact, !slices.ContainsFunc(fact.Value.Enabled, deep))
}

// avoids returns OK if the CPU list in fact includes none of cpus.
func avoids(fact machine.Fact[machine.CPUs], cpus rt.CPUSet) outcome {
	return okIf(fact, !machine.Overlap(rt.CPUSet(fact.Value), cpus))
}

// onlyFor is for a check that matters only to one kind of loop. It returns got, the check's outcome, if the audit is for that loop,
// and otherwise OK.
func (s system) onlyFor(loop Loop, got outcome) outcome {
	if s.loop == loop || got.status == OK {
		return got
	}
	return outcome{OK, got.seen + "; matters only to a loop that " + string(loop) + "s"}
}
