package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// A placedSpike is a spike and its thread.
type placedSpike struct {
	jitter.Spike
	Thread string
}

// Why gives the cause, with its culprit.
func (s placedSpike) Why() string {
	why := string(s.Cause)
	if s.Culprit != "" {
		why += ": " + s.Culprit
	}
	if s.AllCPUs {
		why += ", on all CPUs at once"
	}
	return why
}

// Explained adds the evidence to that.
func (s placedSpike) Explained() string {
	if len(s.Evidence) == 0 {
		return s.Why()
	}
	return s.Why() + " (" + strings.Join(s.Evidence, "; ") + ")"
}

// When gives the time from the start of the run.
func (s placedSpike) When() string { return length(s.At) }

// worstSpikes returns the spikes of all threads, the worst first.
func worstSpikes(r *jitter.Result) (all []placedSpike) {
	for _, t := range r.Threads {
		for _, s := range t.Spikes {
			all = append(all, placedSpike{s, t.Name})
		}
	}
	slices.SortStableFunc(all, func(a, b placedSpike) int { return cmp.Compare(b.Latency, a.Latency) })
	return all
}

// patterns says what the spikes have in common.
func patterns(r *jitter.Result, spikes []placedSpike) (lines []string) {
	counts, together := map[string]int{}, 0
	for _, s := range spikes {
		if counts[string(s.Cause)]++; s.AllCPUs {
			together++
		}
	}
	var parts []string
	for _, cause := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprint(counts[cause], " ", cause))
	}
	if len(spikes) > 1 {
		lines = append(lines, fmt.Sprintf("Of the worst %d: %s.", len(spikes), strings.Join(parts, ", ")))
	}
	if together > 0 {
		lines = append(lines, fmt.Sprintf("%d hit all CPUs at once.", together))
	}
	var intervals []string
	threads := map[string][]string{}
	for _, t := range r.Threads {
		if t.Recurrence != nil {
			every := roundly(t.Recurrence.Interval)
			if threads[every] = append(threads[every], t.Name); len(threads[every]) == 1 {
				intervals = append(intervals, every)
			}
		}
	}
	for _, every := range intervals[:min(len(intervals), 3)] {
		lines = append(lines, fmt.Sprintf("Spikes recur at multiples of %s on %s.", every, some(threads[every])))
	}
	return lines
}

// roundly writes three digits, rounded to the nearest.
func roundly(n jitter.Nanos) string {
	step := jitter.Nanos(1)
	for n/1000 >= step {
		step *= 10
	}
	return ((n + step/2) / step * step).String()
}

// some lists the first few names.
func some(names []string) string {
	if len(names) > 4 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}

// advice names the setting that would help against the worst spike.
func advice(r *jitter.Result, worst placedSpike) string {
	switch realTime := rt.Policy(r.Obtained["policy"]).RealTime(); {
	case worst.Cause == jitter.CausePreempted && !realTime:
		return "A real-time priority would help: run as root, with --policy fifo."
	case worst.Cause == jitter.CausePreempted:
		return "Move other work off the CPU, or outrank it; a lower-priority task can get in the way only without PREEMPT_RT."
	case worst.Cause == jitter.CauseThrottled:
		return "Use less of the CPU, or lift the limit that jitter audit shows."
	case worst.Cause == jitter.CausePageFault:
		return "Locked memory would help: run as root, or grant CAP_IPC_LOCK."
	case worst.Cause == jitter.CauseInterrupts:
		return "Move that interrupt to another CPU; jitter audit shows how."
	case worst.Cause == jitter.CauseSteal:
		return "Give the guest CPUs of its own on the host."
	case worst.Cause == jitter.CauseSMI:
		return "Look in the BIOS for power management, legacy USB and error reporting."
	case worst.Cause == jitter.CauseRuntime:
		return "An exclusive CPU and fewer garbage collections would help."
	case r.Machine["virtualisation"] == "guest":
		return "This is a virtual machine, whose host can stall it unseen; see jitter audit."
	}
	return "jitter audit lists the settings that could help."
}

func addSpikes(p *term.Page, r *jitter.Result) {
	spikes := worstSpikes(r)
	if len(spikes) == 0 {
		return
	}
	for _, s := range spikes[:min(len(spikes), 3)] {
		p.Wrap(fmt.Sprintf("Spike %7v ", s.Latency), "on %s at %s: %s", s.Thread, s.When(), s.Explained())
	}
	lines := patterns(r, spikes)
	if r.Verdict != jitter.Pass {
		lines = append(lines, advice(r, spikes[0]))
	}
	p.Wrap("", "%s", strings.Join(lines, " "))
	p.Line("")
}
