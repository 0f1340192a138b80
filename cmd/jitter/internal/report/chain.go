package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/jitter"
)

// This file draws the chain of a watched thread's long cycle. A chain lists the thread that waited, the task for which it waited,
// the task for which that task waited, and so on. Each entry is a [jitter.Link].

// linkKinds maps a link's state to a part kind, which selects the link's colour in partColours and its verb in linkVerbs.
var linkKinds = map[jitter.LinkState]jitter.PartKind{
	jitter.LinkWaited:    jitter.PartBlocked,
	jitter.LinkSlept:     jitter.PartBlocked,
	jitter.LinkDevice:    jitter.PartBlocked,
	jitter.LinkUnknown:   jitter.PartBlocked,
	jitter.LinkRan:       jitter.PartOwn,
	jitter.LinkPreempted: jitter.PartTask,
	jitter.LinkHeld:      jitter.PartThrottled,
}

var linkVerbs = map[jitter.PartKind]string{
	jitter.PartBlocked:   "blocked",
	jitter.PartOwn:       "running",
	jitter.PartTask:      "preempted",
	jitter.PartThrottled: "held up",
}

func linkKind(l jitter.Link) jitter.PartKind { return cmp.Or(linkKinds[l.State], jitter.PartBlocked) }

func linkName(l jitter.Link) string {
	if l.Priority > 0 {
		return fmt.Sprintf("%s (priority %d)", l.Name, l.Priority)
	}
	return l.Name
}

// describeLink returns a phrase on what the task chain[i] did, such as "blocked for 2ms, waiting for ui".
func describeLink(chain []jitter.Link, i int) string {
	l := chain[i]
	text := fmt.Sprintf("%s for %v", linkVerbs[linkKind(l)], l.Length)
	if l.Function != "" {
		text += " in " + l.Function
	}
	if l.File != "" {
		text += " on " + l.File
	}
	switch {
	case l.State == jitter.LinkPreempted && l.By != "":
		text += " by " + l.By
	case l.State == jitter.LinkSlept:
		text += ", until a timer woke it"
	case l.State == jitter.LinkDevice:
		text += ", until " + cmp.Or(l.By, "an interrupt") + " woke it"
	case i+1 < len(chain):
		text += ", waiting for " + chain[i+1].Name
	}
	return text
}

// addChainSection adds a section to p with the chain of the worst spike in which a thread waited, if there is such a spike. spikes
// must be sorted worst first.
func addChainSection(p *plot.Page, spikes []threadSpike) {
	worst := slices.IndexFunc(spikes, func(s threadSpike) bool { return len(s.Chain) > 0 && s.Chain[0].State != jitter.LinkRan })
	if worst < 0 {
		return
	}
	s := spikes[worst]
	const text = "%s. Each bar spans that cycle, of %v at %s, and shows what the task did for most of the marked time."
	section := plot.Section{Title: "The worst cycle that waited", Text: fmt.Sprintf(text, s.Summary, s.Latency, s.timeText())}
	for i, l := range s.Chain {
		kind := linkKind(l)
		section.Bars = append(section.Bars, plot.Bar{
			Title:    linkName(l),
			Text:     describeLink(s.Chain, i),
			Before:   float64(max(l.At, 0)),
			After:    float64(max(s.Latency-l.At-l.Length, 0)),
			Segments: []plot.Segment{{Length: float64(l.Length), Colour: partColours[kind], Kind: linkVerbs[kind], Title: describeLink(s.Chain, i)}},
		})
	}
	p.Add(section)
}

// addChain adds a Perfetto track for each link, and an arrow from each link to the link that waited for it.
func (t *traceFile) addChain(chain []jitter.Link) {
	for i, l := range chain {
		t.addTrack("chain: "+linkName(l), traceSlice{name: describeLink(chain, i), category: "chain", at: l.At, length: l.Length})
		if i == 0 {
			continue
		}
		// Each end of the arrow must lie within its slice, so it is placed 1 or 2 ns before the slice ends.
		woken := chain[i-1]
		arrow := traceEvent{Phase: "s", Name: "wakes", Category: "chain", Process: t.process, Thread: t.track, Flow: t.track}
		arrow.Time = microseconds(t.deadline + l.At + l.Length - 2)
		t.events = append(t.events, arrow)
		arrow.Phase = "f"
		arrow.Binding = "e"
		arrow.Thread = t.track - 1
		arrow.Time = microseconds(t.deadline + woken.At + woken.Length - 1)
		t.events = append(t.events, arrow)
	}
}
