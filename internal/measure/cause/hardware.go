package cause

import (
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
)

// entryCost is the most that entering and leaving the kernel adds to what its trace shows, in ns.
// It is a microsecond or two on real hardware, and several in a virtual machine.
const entryCost = 10_000

// longAbsence is longer than a poll waits for its turn on a busy CPU, in ns. A thread that is
// away for longer was stopped or starved, and says nothing about the hardware in that time.
const longAbsence = 100_000_000

// relabelStalls relabels the parts in which the CPU made no progress, in the thread or in a handler, as a late timer.
// For a thread that never pauses, it relabels them as the hardware's time.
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

// hardwareTime splits the poll's gap s. hardware is the time that the kernel did not cause, and unknown is the time that may also be the
// hardware's.
func hardwareTime(s *Spike) (hardware, unknown int64) {
	if len(s.Parts) == 0 {
		return 0, s.Late
	}
	hardware = sumParts(s.Parts, func(p *Part) bool { return p.cause == result.CauseHardware })
	if s.Late-hardware > longAbsence {
		return hardware, s.Late - hardware
	}
	unknown = sumParts(s.Parts, func(p *Part) bool { return p.Kind == result.PartUnknown })
	return hardware, unknown
}

// CountGap adds gap, a gap of a polling thread, to the sums in p. It uses the gap's parts, if there are any.
func CountGap(p *result.Polling, gap *Spike) {
	p.Interruptions++
	p.Lost += result.Nanos(gap.Late)
	hardware, unknown := hardwareTime(gap)
	if hardware > 0 {
		p.HardwareGaps++
		p.HardwareMax = max(p.HardwareMax, result.Nanos(hardware))
	}
	if unknown > 0 {
		p.UnexplainedMax = max(p.UnexplainedMax, result.Nanos(hardware+unknown))
	}
}

// CountDroppedGaps adds gaps of which only the number and the range are known.
func CountDroppedGaps(p *result.Polling, gaps sample.Extent) {
	p.Interruptions += result.Count(gaps.Count)
	p.Lost += result.Nanos(gaps.Count * gaps.Min)
	p.UnexplainedMax = max(p.UnexplainedMax, result.Nanos(gaps.Max))
}
