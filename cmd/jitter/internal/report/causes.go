package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// mostListed is how many spikes, intervals or threads are named, to keep the text within one screen.
const mostListed = 3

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

// Explained gives the cause, its culprit and the evidence.
func (s placedSpike) Explained() string {
	if len(s.Evidence) == 0 {
		return s.Why()
	}
	return s.Why() + " (" + strings.Join(s.Evidence, "; ") + ")"
}

// When gives the time from the start of the run.
func (s placedSpike) When() string { return term.Length(s.At) }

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
	counts := map[jitter.Cause]int{}
	onAllCPUs := 0
	for _, s := range spikes {
		counts[s.Cause]++
		if s.AllCPUs {
			onAllCPUs++
		}
	}
	commonestFirst := func(a, b jitter.Cause) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	var parts []string
	for _, cause := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[cause], cause))
	}
	if len(spikes) > 1 {
		lines = append(lines, fmt.Sprintf("Of the worst %d: %s.", len(spikes), strings.Join(parts, ", ")))
	}
	if onAllCPUs > 0 {
		lines = append(lines, fmt.Sprintf("%d hit all CPUs at once.", onAllCPUs))
	}
	return append(lines, recurrences(r)...)
}

// recurrences says at what intervals spikes recur, and on which threads.
func recurrences(r *jitter.Result) (lines []string) {
	var intervals []string
	threads := map[string][]string{}
	for _, t := range r.Threads {
		if t.Recurrence == nil {
			continue
		}
		every := threeDigits(t.Recurrence.Interval)
		if threads[every] == nil {
			intervals = append(intervals, every)
		}
		threads[every] = append(threads[every], t.Name)
	}
	for _, every := range intervals[:min(len(intervals), mostListed)] {
		lines = append(lines, fmt.Sprintf("Spikes recur at multiples of %s on %s.", every, firstFew(threads[every])))
	}
	return lines
}

// threeDigits writes n with three digits, rounded to the nearest.
func threeDigits(n jitter.Nanos) string {
	step := jitter.Nanos(1)
	for n/1000 >= step {
		step *= 10
	}
	return ((n + step/2) / step * step).String()
}

// firstFew lists the first few names.
func firstFew(names []string) string {
	if len(names) > mostListed+1 { // "and 1 more" would be no shorter than the name
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostListed], ", "), len(names)-mostListed)
	}
	return strings.Join(names, ", ")
}

// advice names the setting that would help against the worst spike.
func advice(r *jitter.Result, worst placedSpike) string {
	switch {
	case worst.Cause == jitter.CausePreempted && !r.Setup.Policy.RealTime():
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
	for _, s := range spikes[:min(len(spikes), mostListed)] {
		p.Wrap(fmt.Sprintf("Spike %7v ", s.Latency), "on %s at %s: %s", s.Thread, s.When(), s.Explained())
	}
	lines := patterns(r, spikes)
	if r.Verdict != jitter.Pass {
		lines = append(lines, advice(r, spikes[0]))
	}
	p.Wrap("", "%s", strings.Join(lines, " "))
	p.Line("")
}
