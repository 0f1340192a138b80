package main

import (
	"slices"
	"strings"

	"github.com/takt/takt/jitter"
)

// An answer reports whether a cause and a culprit are right for what was planted.
type answer func(cause jitter.Cause, culprit string) bool

func blames(want jitter.Cause, name string) answer {
	return func(cause jitter.Cause, culprit string) bool { return cause == want && strings.Contains(culprit, name) }
}

func spanOf(s jitter.Spike) span {
	return span{s.Time.UnixNano(), s.Time.UnixNano() + int64(s.Latency)}
}

// isPlanted reports whether the acts cover over half of a spike.
func isPlanted(s jitter.Spike, acts []span) bool {
	var covered int64
	for _, act := range acts {
		covered += act.overlap(spanOf(s))
	}
	return 2*covered > int64(s.Latency)
}

// isBystanders reports whether other programs held the CPU for over half of a spike. An act's span includes such time.
func isBystanders(s jitter.Spike, turns []turn) bool {
	var held int64
	for _, t := range turns {
		name := t.names[len(t.names)-1]
		if name != plantedName && !strings.HasPrefix(name, "swapper/") && !strings.HasPrefix(name, "ksoftirqd/") {
			held += t.overlap(spanOf(s))
		}
	}
	return 2*held > int64(s.Latency)
}

// waitedAwake reports whether the named thread was awake and waiting for over half of a spike.
// Otherwise most of it passed before the timer fired or after the switch, as when the host stalls the machine.
func waitedAwake(s jitter.Spike, thread string, wakeUps []int64, turns []turn) bool {
	whole := spanOf(s)
	i, _ := slices.BinarySearch(wakeUps, whole.From)
	if i == len(wakeUps) {
		return false
	}
	j := slices.IndexFunc(turns, func(t turn) bool { return t.From >= wakeUps[i] && t.names[0] == thread })
	return j >= 0 && 2*(span{wakeUps[i], turns[j].From}).overlap(whole) > int64(s.Latency)
}

// namesAbsentTask reports whether a spike's culprit, or one of its parts, is a task that perf did not see on the CPU then.
func namesAbsentTask(s jitter.Spike, turns []turn) bool {
	ran := func(is func(turn) bool) bool {
		return slices.ContainsFunc(turns, func(t turn) bool { return t.overlap(spanOf(s)) > 0 && is(t) })
	}
	for _, part := range s.Parts {
		// perf has no process ID for a task that has exited, or has yet to leave the CPU.
		isPart := func(t turn) bool {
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
	return !ran(func(t turn) bool { return slices.ContainsFunc(t.names, isCulprit) })
}

// score holds a run's kept spikes against what was planted, and the turns that perf saw.
func score(spikes []jitter.Spike, wasPlanted func(jitter.Spike) bool, turns []turn, right answer) figures {
	var planted, named, absent, unknown float64
	for _, s := range spikes {
		if s.Cause == jitter.CauseUnknown {
			unknown++
		}
		if namesAbsentTask(s, turns) {
			absent++
		}
		if right != nil && wasPlanted(s) {
			planted++
			if right(s.Cause, s.Culprit) {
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
