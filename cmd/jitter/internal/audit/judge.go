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

// okIf returns OK if good is true, and Warn if not. For a fact that is not known, it returns Unknown.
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

func covers(fact machine.Fact[machine.CPUs], cpus rt.CPUSet) outcome {
	return okIf(fact, len(cpus.Without(rt.CPUSet(fact.Value))) == 0)
}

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

func allShallow(fact machine.Fact[machine.IdleStates]) outcome {
	deep := func(state machine.IdleState) bool { return state.ExitLatency > maxExitLatency }
	return okIf(fact, !slices.ContainsFunc(fact.Value.Enabled, deep))
}

func avoids(fact machine.Fact[machine.CPUs], cpus rt.CPUSet) outcome {
	return okIf(fact, !machine.Overlap(rt.CPUSet(fact.Value), cpus))
}

// onlyFor returns got if the audit is for loop. For another kind of loop the check does not matter, so it passes.
func (s system) onlyFor(loop Loop, got outcome) outcome {
	if s.loop == loop || got.status == OK {
		return got
	}
	return outcome{OK, got.seen + "; matters only to a loop that " + string(loop) + "s"}
}
