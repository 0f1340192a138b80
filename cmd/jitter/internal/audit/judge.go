package audit

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// An outcome is what a check saw, and what it makes of that.
type outcome struct {
	status Status
	seen   string
}

// okIf judges a fact. One that is unknown neither passes nor warns.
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

// shallowExit is the longest exit latency that passes.
const shallowExit = 10 * time.Microsecond

func allShallow(fact machine.Fact[machine.IdleStates]) outcome {
	deep := func(state machine.IdleState) bool { return state.ExitLatency > shallowExit }
	return okIf(fact, !slices.ContainsFunc(fact.Value.Enabled, deep))
}

func avoids(fact machine.Fact[machine.CPUs], cpus rt.CPUSet) outcome {
	return okIf(fact, !machine.Overlap(rt.CPUSet(fact.Value), cpus))
}

// onlyFor passes a check that does not bear on the subject's kind of loop.
func (s subject) onlyFor(loop Loop, got outcome) outcome {
	if s.loop == loop || got.status == OK {
		return got
	}
	return outcome{OK, got.seen + "; matters only to a loop that " + string(loop) + "s"}
}
