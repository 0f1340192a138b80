package cause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// summary returns one sentence that says why the cycle s was long, such as "control waited 25ms for ui, which ran in redraw". e is
// the explanation of s. The result is "" if e has no chain.
func (e *Explanation) summary(s *Spike) string {
	if e.chain == nil {
		return ""
	}
	first := &e.chain.Links[0]
	switch e.Cause {
	case result.CauseOverrun:
		ran := result.Nanos(s.timeOf(e.Cause)).String()
		if s.HasMuchUsualWork() {
			ran = result.Nanos(s.timeOf(e.Cause)-s.UsualWork).String() + " longer than usual"
		}
		return fmt.Sprintf("%s ran %s%s%s", first.Task.Name, ran, first.place(), s.secondaryWait())
	case result.CausePageFault:
		return fmt.Sprintf("%s spent about %v in page faults%s", first.Task.Name, result.Nanos(s.timeOf(e.Cause)), first.place())
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s waited %v%s", first.Task.Name, result.Nanos(s.waitedFor(e.chain)), first.place())
	links := e.chain.Links
	for i := 1; i < len(links); i++ {
		fmt.Fprintf(&text, " for %s, which %s", describeTask(links[i].Task, e.Cause), links[i].action(e.Cause))
	}
	switch {
	case len(links) > 1:
	case first.State == result.LinkSlept:
		text.WriteString(" for a timer")
	case first.State == result.LinkDevice:
		text.WriteString(" for " + first.device())
	}
	return text.String()
}

// secondaryWait returns a clause about a wait on a file, for the summary of a cycle that was long mainly because the thread ran. It
// returns "" unless such a wait took at least a tenth of s.
func (s *Spike) secondaryWait() string {
	const maxRatio = 10 // the spike's length divided by the wait's
	for i := range s.Parts {
		p := &s.Parts[i]
		if p.chain != nil && p.chain.Links[0].File != "" && p.Length*maxRatio >= s.Length {
			return fmt.Sprintf(", and waited %v%s", result.Nanos(p.Length), p.chain.Links[0].place())
		}
	}
	return ""
}

// waitedFor returns the total length, in ns, of the waits in s that have the same culprit as chain. chain must belong to a part of s.
func (s *Spike) waitedFor(chain *Chain) int64 {
	i := slices.IndexFunc(s.Parts, func(p Part) bool { return p.chain == chain })
	return sumParts(s.Parts, s.Parts[i].matches)
}

// timeOf returns the total length, in ns, of the parts of s that have the given cause.
func (s *Spike) timeOf(cause result.Cause) int64 {
	return sumParts(s.Parts, func(p *Part) bool { return p.cause == cause })
}

// describeTask returns the name of task, with its real-time priority if cause is an inversion.
func describeTask(task trace.Task, cause result.Cause) string {
	if cause != result.CauseInversion || !task.RealTime() {
		return task.Name
	}
	return fmt.Sprintf("%s (priority %d)", task.Name, trace.RealTimePriority(task.Priority))
}

// place returns a phrase such as " in read on FILE", with the link's function and file as far as they are known, or "".
func (l *Link) place() string {
	switch {
	case l.File != "":
		return " in " + cmp.Or(l.Function, "calls") + " on " + l.File
	case l.Function != "":
		return " in " + l.Function
	}
	return ""
}

func (l *Link) device() string {
	if l.Interrupt == "" {
		return "a device"
	}
	return "a device (" + l.Interrupt + ")"
}

// action returns a phrase that says what the link's task did, to follow "which" in a summary. cause is the cause of the spike.
func (l *Link) action(cause result.Cause) string {
	switch l.State {
	case result.LinkRan:
		return "ran" + l.place()
	case result.LinkPreempted:
		if l.Preemptor.Name == "" {
			return nameOtherTasks + " preempted"
		}
		return describeTask(l.Preemptor, cause) + " preempted"
	case result.LinkSlept:
		return "slept"
	case result.LinkDevice:
		return "waited" + l.place() + " for " + l.device()
	case result.LinkHeld:
		return "could not run"
	}
	return "waited" + l.place()
}

// saved returns c in the form that a result stores. Times become relative to due, the deadline of the spike.
func (c *Chain) saved(due int64) (links []result.Link) {
	for _, l := range c.Links {
		links = append(links, result.Link{
			Name:     l.Task.Name,
			PID:      int(l.Task.PID),
			Priority: trace.RealTimePriority(l.Task.Priority),
			State:    l.State,
			At:       result.Nanos(l.From - due),
			Length:   result.Nanos(l.To - l.From),
			By:       cmp.Or(l.Preemptor.Name, l.Interrupt),
			Function: l.Function,
			File:     l.File,
		})
	}
	return links
}
