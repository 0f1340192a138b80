package report

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// pollRemedy returns the advice against the culprit c for a polling thread, which never sleeps. It returns "" where [commonRemedy]
// applies.
func pollRemedy(r *jitter.Result, c jitter.Culprit) string {
	switch {
	case c.Cause == jitter.CausePreempted, c.Cause == jitter.CauseKernel:
		// A higher priority would starve the other task, as a poll never sleeps. A more preemptible kernel would not help either.
		return cmp.Or(kernelThreadRemedy(c.Name), "Keep that work off the polled CPUs; jitter audit shows how to isolate them.")
	case c.Cause == jitter.CauseInterrupts && isTick(c.Name):
		if len(tickingCPUs(r)) == 0 && len(r.Facts.NoHZFull.Value) > 0 {
			return "A tickless CPU still ticks while it has a second task, or a timer. Keep those off it."
		}
		return "Stop the kernel's tick with nohz_full; jitter audit --poll shows the boot line."
	case c.Cause == jitter.CauseThrottled && r.Setup.Policy.RealTime() && c.Name != cause.NameQuota:
		return "The kernel holds back a real-time thread that never sleeps. Poll with --policy other, on an isolated CPU."
	}
	return ""
}

// tickingCPUs returns the measured CPUs that are not known to be nohz_full.
func tickingCPUs(r *jitter.Result) rt.CPUSet {
	return measuredCPUs(r).Without(rt.CPUSet(r.Facts.NoHZFull.Value))
}

// pollUnrankedCulprits returns two culprits whose gaps are often too short to be ranked. The hardware is returned if it broke a
// limit. The kernel's tick is returned if it was recorded on a CPU that is not nohz_full.
func pollUnrankedCulprits(r *jitter.Result) (culprits []jitter.Culprit) {
	broken := slices.ContainsFunc(r.Limits, func(j jitter.Judgement) bool {
		on, _ := j.Limit.Bound()
		return on == "hardware" && j.Verdict == jitter.Fail
	})
	if broken {
		culprits = append(culprits, jitter.Culprit{Cause: jitter.CauseHardware})
	}
	tick := recordedTick(r)
	if tick != "" {
		culprits = append(culprits, jitter.Culprit{Cause: jitter.CauseInterrupts, Name: tick})
	}
	return culprits
}

// recordedTick returns the name of an interrupt or softirq of the kernel's tick that r recorded on a CPU that is not nohz_full, or
// "" if there is none. The ranking does not say on which CPU a culprit ran, so a tick in the ranking counts if any measured CPU is
// not nohz_full.
func recordedTick(r *jitter.Result) string {
	ticking := tickingCPUs(r)
	if len(ticking) > 0 && r.Ranking != nil {
		for _, c := range r.Ranking.Culprits {
			if c.Cause == jitter.CauseInterrupts && isTick(c.Name) {
				return c.Name
			}
		}
	}
	for _, t := range r.Threads {
		if !t.CPU.Known() || !slices.Contains(ticking, int(t.CPU)) {
			continue
		}
		for _, s := range t.Spikes {
			i := slices.IndexFunc(s.Parts, isTickPart)
			if i >= 0 {
				return s.Parts[i].Name
			}
		}
	}
	return ""
}

// isTickPart reports whether the CPU spent p in a handler of the kernel's tick, or stalled in such a handler.
func isTickPart(p jitter.Part) bool {
	inHandler := p.Kind == jitter.PartIRQ || p.Kind == jitter.PartSoftirq || p.Kind == jitter.PartHardware
	return inHandler && isTick(p.Name)
}

// hardwareRemedy returns the advice against hardware gaps: pauses of a polling thread in which the kernel did nothing.
func hardwareRemedy(r *jitter.Result) string {
	const finding = "These gaps come from below the kernel. "
	sawSMIs := slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return pollingOf(&t).SMIs.Positive() })
	switch {
	case bool(r.Facts.Guest.Value):
		return finding + hostRemedy
	case sawSMIs:
		return finding + "There were SMIs. " + smiRemedy
	}
	return finding + "Look in the firmware's settings for power management and changes of clock speed, such as turbo."
}
