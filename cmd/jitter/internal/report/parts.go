package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/jitter"
)

// partColours gives each kind of part the colour of the matching cause in causeColours, as far as there are enough colours.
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
	jitter.PartSlack:     3, // it too is a late timer
	jitter.PartBlocked:   1, // softirqs are seldom long enough to show beside it
	jitter.PartHardware:  3, // a poll sets no timer
}

// stallKinds are the kinds of part that make up a stall, by its cause.
var stallKinds = map[jitter.Cause]jitter.PartKind{
	jitter.CauseTimerLate: jitter.PartTimerLate,
	jitter.CauseHardware:  jitter.PartHardware,
}

// partsMatchingCause returns the parts of s, with their kinds corrected to match its cause. Some saved results record a stall
// under the place where it happened: the thread itself or an interrupt handler. If the time in such a place exceeds the total of
// the parts that already have the stall's kind, that place's parts get the stall's kind.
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
	for _, sum := range sumAlike(parts) {
		isPlace := sum.Kind == jitter.PartOwn || sum.Kind == jitter.PartIRQ
		if !isPlace || sum.Length <= stalled {
			continue
		}
		stalled += sum.Length
		for i := range parts {
			if alike(parts[i], sum) {
				parts[i].Kind = kind
			}
		}
	}
	return parts
}

func alike(a, b jitter.Part) bool { return a.Kind == b.Kind && a.Name == b.Name && a.PID == b.PID }

// sumAlike adds up the parts that are alike, and returns the longest first.
func sumAlike(parts []jitter.Part) (sums []jitter.Part) {
	for _, p := range parts {
		i := slices.IndexFunc(sums, func(sum jitter.Part) bool { return alike(sum, p) })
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

// describePart says how long a part was, and what the CPU did.
func describePart(p jitter.Part) string {
	text := fmt.Sprintf("%v %s", p.Length, p.Kind)
	name := withPID(p.Name, p.PID)
	switch {
	case p.Name == "":
	case p.Kind == jitter.PartTimerLate, p.Kind == jitter.PartHardware: // where the CPU was, which is not the cause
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

// mainParts describes the few parts that matter, the longest first.
func mainParts(s jitter.Spike) (list []string) {
	const minShareDivisor = 20 // a part below one twentieth of the spike explains nothing
	sums := sumAlike(s.Parts)
	for i, p := range sums[:min(len(sums), maxListed)] {
		if i == 0 || p.Length >= s.Latency/minShareDivisor {
			list = append(list, describePart(p))
		}
	}
	return list
}

// spikeBar draws the parts of s. A spike without parts is drawn as one unknown segment.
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
