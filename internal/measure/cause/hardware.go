package cause

import (
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
)

// entryCost is the maximum time that entering and leaving the kernel takes beyond what the trace shows, in ns. It is a microsecond or
// two on real hardware, and several in a virtual machine.
const entryCost = 10_000

// longAbsence is an upper bound on how long a busy-polling thread waits in the run queue of a busy CPU, in ns. A thread that is off
// its CPU for longer was stopped or starved, and measured nothing about the hardware in that time.
const longAbsence = 100_000_000

// relabelStalls gives the kind PartTimerLate to each part in which the CPU stalled while it ran the thread or an interrupt handler.
// For a busy-polling thread, such a part becomes PartHardware instead.
func (r *Replay) relabelStalls() {
	for i := range r.parts {
		p := &r.parts[i]
		switch {
		case p.cause != result.CauseTimerLate:
		case r.thread.Polls && p.Kind == result.PartTimerLate: // the kernel kept the thread off its CPU, as in a frozen cgroup
			*p = Part{Kind: result.PartUnknown, Length: p.Length, cause: result.CauseUnknown}
		case r.thread.Polls:
			p.Kind = result.PartHardware
			p.cause = result.CauseHardware
		case p.Kind == result.PartOwn:
			p.Kind = result.PartTimerLate
			p.Name = nameThread
		default:
			p.Kind = result.PartTimerLate
		}
	}
}

// hardwareTime splits s, a gap between two clock readings of a busy-polling thread. hardware is the time in which the kernel
// did nothing, and unknown is the time that the trace does not explain. Both are in ns.
func hardwareTime(s *Spike) (hardware, unknown int64) {
	if len(s.Parts) == 0 {
		return 0, s.Length
	}
	hardware = sumParts(s.Parts, func(p *Part) bool { return p.cause == result.CauseHardware })
	if s.Length-hardware > longAbsence {
		return hardware, s.Length - hardware
	}
	unknown = sumParts(s.Parts, func(p *Part) bool { return p.Kind == result.PartUnknown })
	return hardware, unknown
}

// CountGap adds gap, the time between two clock readings of a busy-polling thread, to the totals in p. The gap's parts tell how much
// of it was due to the hardware. A gap without parts counts as unexplained.
func CountGap(p *result.Polling, gap *Spike) {
	p.Interruptions++
	p.Lost += result.Nanos(gap.Length)
	hardware, unknown := hardwareTime(gap)
	if hardware > 0 {
		p.HardwareGaps++
		p.HardwareMax = max(p.HardwareMax, result.Nanos(hardware))
	}
	if unknown > 0 {
		p.UnexplainedMax = max(p.UnexplainedMax, result.Nanos(hardware+unknown))
	}
}

// CountDroppedGaps adds to p the gaps whose samples were dropped, so that only their count, minimum and maximum are known.
func CountDroppedGaps(p *result.Polling, gaps sample.Extent) {
	p.Interruptions += result.Count(gaps.Count)
	p.Lost += result.Nanos(gaps.Count * gaps.Min)
	p.UnexplainedMax = max(p.UnexplainedMax, result.Nanos(gaps.Max))
}
