package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/jitter"
)

// partColours maps each kind of [jitter.Part] to a colour. A part is a time interval of a spike in which the CPU did one thing.
// Each kind has the colour of the matching cause in causeColours, as far as there are enough colours.
var partColours = map[jitter.PartKind]int{
	jitter.PartTask:      7,
	jitter.PartThrottled: 6,
	jitter.PartFault:     5,
	jitter.PartIRQ:       4,
	jitter.PartTimerLate: 3,
	jitter.PartNMI:       2,
	jitter.PartSoftirq:   1,
	jitter.PartStopped:   0,
	jitter.PartOwn:       plot.Grey,
	jitter.PartSlack:     3, // the colour of timer-late, as slack also makes a timer late
	jitter.PartBlocked:   1, // the colour of softirqs, which are seldom long enough to show beside a blocked part
	jitter.PartHardware:  3, // the colour of timer-late, which is free because a poll sets no timer
}

// stallKinds maps each cause that is a stall, in which the CPU made no progress, to the kind of part that records the stall.
var stallKinds = map[jitter.Cause]jitter.PartKind{
	jitter.CauseTimerLate: jitter.PartTimerLate,
	jitter.CauseHardware:  jitter.PartHardware,
}

// partsMatchingCause returns the parts of s, with their kinds corrected to match its cause. Some saved results attribute a stall to
// the code that it interrupted: the thread itself or an interrupt handler. If the time in such code exceeds the total of the parts
// that already have the stall's kind, the parts of that code get the stall's kind.
func partsMatchingCause(s jitter.Spike) []jitter.Part {
	kind, isStall := stallKinds[s.Cause]
	if !isStall {
		return s.Parts
	}
	parts := slices.Clone(s.Parts)
	var stalled jitter.Nanos
	for _, p := range parts {
		if p.Kind == kind {
			stalled += p.Length
		}
	}
	for _, sum := range sumBySource(parts) {
		mayHideStall := sum.Kind == jitter.PartOwn || sum.Kind == jitter.PartIRQ
		if !mayHideStall || sum.Length <= stalled {
			continue
		}
		stalled += sum.Length
		for i := range parts {
			if sameSource(parts[i], sum) {
				parts[i].Kind = kind
			}
		}
	}
	return parts
}

func sameSource(a, b jitter.Part) bool { return a.Kind == b.Kind && a.Name == b.Name && a.PID == b.PID }

// sumBySource merges the parts that have the same kind, name and PID, and returns the sums, the longest first.
func sumBySource(parts []jitter.Part) (sums []jitter.Part) {
	for _, p := range parts {
		i := slices.IndexFunc(sums, func(sum jitter.Part) bool { return sameSource(sum, p) })
		if i < 0 {
			sums = append(sums, p)
			continue
		}
		sums[i].Length += p.Length
		sums[i].Function = cmp.Or(sums[i].Function, p.Function)
	}
	slices.SortStableFunc(sums, func(a, b jitter.Part) int { return cmp.Compare(b.Length, a.Length) })
	return sums
}

// describePart returns a phrase with the length of p, and what the CPU did in that time.
func describePart(p jitter.Part) string {
	text := fmt.Sprintf("%v %s", p.Length, p.Kind)
	name := withPID(p.Name, p.PID)
	switch {
	case p.Name == "":
	case p.Kind == jitter.PartTimerLate, p.Kind == jitter.PartHardware: // name is what the CPU was running, not the cause
		text += " during " + name
	case p.Kind == jitter.PartBlocked:
		text += " on " + name
	default:
		text += " " + name
	}
	if p.Function != "" {
		text += " in " + p.Function
	}
	return text
}

// mainParts returns descriptions of the few longest parts of s, the longest first.
func mainParts(s jitter.Spike) (list []string) {
	const minFractionDivisor = 20 // a part below one twentieth of the spike explains nothing
	sums := sumBySource(s.Parts)
	for i, p := range sums[:min(len(sums), maxListed)] {
		if i == 0 || p.Length >= s.Latency/minFractionDivisor {
			list = append(list, describePart(p))
		}
	}
	return list
}

// spikeBar returns a stacked bar with a segment for each part of s. A spike without parts gets one segment of unknown kind.
func spikeBar(s threadSpike) plot.Bar {
	bar := plot.Bar{Title: s.Latency.String(), Text: s.headline(), Note: s.details()}
	parts := s.Parts
	if len(parts) == 0 {
		parts = []jitter.Part{{Kind: jitter.PartUnknown, Length: s.Latency}}
	}
	for _, p := range parts {
		segment := plot.Segment{Length: float64(p.Length), Colour: plot.Hollow, Kind: string(jitter.PartUnknown), Title: describePart(p)}
		if colour, ok := partColours[p.Kind]; ok {
			segment.Colour = colour
			segment.Kind = string(p.Kind)
		}
		bar.Segments = append(bar.Segments, segment)
	}
	return bar
}
