package main

import (
	"slices"
	"strings"

	"github.com/takt/takt/jitter"
)

// A causeMatcher reports whether the cause and culprit that jitter gave a spike match the cause that a [scenario] planted.
type causeMatcher func(cause jitter.Cause, culprit string) bool

// blames returns a matcher that accepts the cause want, with a culprit that contains name.
func blames(want jitter.Cause, name string) causeMatcher {
	return func(cause jitter.Cause, culprit string) bool { return cause == want && strings.Contains(culprit, name) }
}

func spanOf(s jitter.Spike) span {
	return span{s.Time.UnixNano(), s.Time.UnixNano() + int64(s.Latency)}
}

// isPlanted reports whether a [planter]'s actions cover over half of the spike s.
func isPlanted(s jitter.Spike, actions []span) bool {
	var covered int64
	for _, action := range actions {
		covered += action.overlap(spanOf(s))
	}
	return 2*covered > int64(s.Latency)
}

// causedByOthers reports whether programs other than the planter held the CPU for over half of s. isPlanted cannot tell, because an
// action's span includes any time for which the planter was preempted.
func causedByOthers(s jitter.Spike, timeslices []timeslice) bool {
	var held int64
	for _, t := range timeslices {
		name := t.names[len(t.names)-1]
		if name != plantedName && !strings.HasPrefix(name, "swapper/") && !strings.HasPrefix(name, "ksoftirqd/") {
			held += t.overlap(spanOf(s))
		}
	}
	return 2*held > int64(s.Latency)
}

// waitedRunnable reports whether the named thread was runnable, without the CPU, for over half of s. Otherwise most of s passed before the
// timer fired or after the switch, as when the host stalls the machine.
func waitedRunnable(s jitter.Spike, thread string, wakeUps []int64, timeslices []timeslice) bool {
	spike := spanOf(s)
	i, _ := slices.BinarySearch(wakeUps, spike.From)
	if i == len(wakeUps) {
		return false
	}
	j := slices.IndexFunc(timeslices, func(t timeslice) bool { return t.From >= wakeUps[i] && t.names[0] == thread })
	return j >= 0 && 2*(span{wakeUps[i], timeslices[j].From}).overlap(spike) > int64(s.Latency)
}

// namesAbsentTask reports whether s blames a task, as its culprit or in s.Parts, that perf did not see on the CPU during s.
func namesAbsentTask(s jitter.Spike, timeslices []timeslice) bool {
	ran := func(matches func(timeslice) bool) bool {
		return slices.ContainsFunc(timeslices, func(t timeslice) bool { return t.overlap(spanOf(s)) > 0 && matches(t) })
	}
	for _, part := range s.Parts {
		// perf has no process ID for a task that has exited, or has yet to leave the CPU.
		isPart := func(t timeslice) bool {
			return t.pid == part.PID || (t.pid <= 0 && slices.Contains(t.names, part.Name)) || (t.hidden && t.names[0] == part.Name)
		}
		if part.Kind == jitter.PartTask && part.PID != 0 && !ran(isPart) {
			return true
		}
	}
	if s.Culprit == "" || (s.Cause != jitter.CausePreempted && s.Cause != jitter.CauseKernel) {
		return false
	}
	isCulprit := func(name string) bool { return s.Culprit == name || strings.HasPrefix(s.Culprit, name+" ") }
	return !ran(func(t timeslice) bool { return slices.ContainsFunc(t.names, isCulprit) })
}

// score compares the spikes in a result with what was planted, and with the timeslices that perf saw. The figures "kept", "planted"
// and "absent culprits" count all spikes, those that wasPlanted accepts, and those that blame a task which did not run. "unknown" is
// the fraction of all spikes without a cause, and "named rightly" is the fraction of the planted spikes that isRight accepts. If
// isRight is nil or no spike was planted, "planted" and "named rightly" are left out.
func score(spikes []jitter.Spike, wasPlanted func(jitter.Spike) bool, timeslices []timeslice, isRight causeMatcher) figures {
	var planted, named, absent, unknown float64
	for _, s := range spikes {
		if s.Cause == jitter.CauseUnknown {
			unknown++
		}
		if namesAbsentTask(s, timeslices) {
			absent++
		}
		if isRight != nil && wasPlanted(s) {
			planted++
			if isRight(s.Cause, s.Culprit) {
				named++
			}
		}
	}
	f := figures{"kept": float64(len(spikes)), "unknown": unknown / float64(len(spikes)), "absent culprits": absent}
	if planted > 0 {
		f["planted"] = planted
		f["named rightly"] = named / planted
	}
	return f
}
