package cause

// entryCost is the most that entering and leaving the kernel adds to what its record shows, in ns.
// It is a microsecond or two on real hardware, and several in a virtual machine.
const entryCost = 10_000

// markHardware finds, in the gap of a thread that never pauses, the time in which the kernel did nothing.
// Beside the kernel's own work, a little of that is only the way in and out.
func (r *Replay) markHardware() {
	isIdle := func(p *Part) bool { return p.Kind == PartOwn && p.Name == "" }
	idle := sumParts(r.parts, isIdle)
	cause := Hardware
	if idle < r.spike.Late && idle <= entryCost {
		cause = overhead
	}
	for i := range r.parts {
		p := &r.parts[i]
		if isIdle(p) {
			p.cause = cause
		} else if p.cause == TimerLate { // a handler that the host has stalled
			p.cause = Hardware
		}
	}
}

// HardwareTime returns how much of a poll's gap was not the kernel's doing, and how much is not on record.
func HardwareTime(s *Spike) (hardware, unknown int64) {
	if len(s.Parts) == 0 {
		return 0, s.Late
	}
	hardware = sumParts(s.Parts, func(p *Part) bool { return p.cause == Hardware })
	unknown = sumParts(s.Parts, func(p *Part) bool { return p.Kind == PartUnknown })
	return hardware, unknown
}
