package cause

import (
	"cmp"
	"slices"
	"strings"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file follows a wait through the tasks that ended it: who woke the thread, who had woken that task, and so on.

// maxLinks bounds a chain.
const maxLinks = 8

// A Sample is where the kernel's tick found a running task.
type Sample struct {
	PID      int32
	IP       uint64 // in the program
	Operand  uint64 // as in Link, if the task was in a system call
	Time     int64
	Activity trace.Activity
}

// A Link says what one task of a chain did for most of the time that the task before it waited.
type Link struct {
	Task     trace.Task
	InKernel bool // it is a thread of the kernel
	State    result.LinkState
	From, To int64 // of its longest wait if it waited, and otherwise of the time that it was waited for

	By        trace.Task // the task that preempted it for most of that time; if none did, only the highest priority among them
	Interrupt string     // that woke it, if one did and has a name
	Samples   []Sample   // if it ran
	Site      trace.Site // where it waited; zero if that is unknown
	Operand   uint64     // the first argument of the system call at Site
	OnDisk    bool       // no signal could have ended that wait, and its chain ends at a device

	// These are set if the task ran, and much of that was its usual work. The samples are from earlier cycles that were not long.
	UsualWork    int64
	UsualSamples []Sample

	Function, File string // the caller names these, from Samples or from Site and Operand
}

// A Chain begins with a watched thread. Each further link woke the one before.
type Chain struct{ Links []Link }

func (c *Chain) length() int64 { return c.Links[0].To - c.Links[0].From }

func (c *Chain) last() *Link { return &c.Links[len(c.Links)-1] }

// culprit returns the last link that is another thread of a program, or nil.
func (c *Chain) culprit() *Link {
	for i := len(c.Links) - 1; i > 0; i-- {
		if !c.Links[i].InKernel && c.Links[i].State != result.LinkUnknown {
			return &c.Links[i]
		}
	}
	return nil
}

// endsAtDevice reports whether the chain ends at a device's interrupt, or at the kernel's thread for one.
func (c *Chain) endsAtDevice() bool {
	last := c.last()
	byInterrupt := last.State == result.LinkDevice && last.Interrupt != "RCU" && !IsTimer(last.Interrupt)
	return byInterrupt || (last.InKernel && strings.HasPrefix(last.Task.Name, "irq/"))
}

// isInversion reports whether the chain ends at a lesser thread of a program, which tasks that the
// watched thread outranks have kept from running.
func (c *Chain) isInversion() bool {
	first, last := c.Links[0].Task, c.last()
	return first.RealTime() && last.State == result.LinkPreempted && !last.InKernel &&
		last.Task.Priority > first.Priority && last.By.Priority > first.Priority
}

// follow returns the chain of wait, which is a stretch of task.
func (r *Replay) follow(t *Timeline, common ThreadInfo, task trace.Task, wait stretch) *Chain {
	c := new(Chain)
	link := Link{Task: task}
	for {
		link.From = wait.From
		link.To = wait.To
		if wait.left != nil {
			link.Site = wait.left.Site
			link.Operand = wait.left.Operand
		}
		link.State = endOf(t, wait)
		if link.State == result.LinkDevice {
			link.Interrupt = wait.woken.interrupt
		}
		c.Links = append(c.Links, link)
		if link.State != result.LinkWaited || len(c.Links) == maxLinks {
			return c
		}
		link = Link{From: wait.From, To: wait.To}
		link.Task, link.InKernel = t.describe(wait.woken.Current, wait.woken.Time)
		if link.Task.TID == task.TID { // what the watched thread did before is no cause of its wait
			c.last().State = result.LinkUnknown
			return c
		}
		var waited bool
		wait, waited = r.divideLink(t, common, &link, wait.woken.cpu)
		if !waited {
			c.Links = append(c.Links, link)
			return c
		}
	}
}

// endOf says what ended wait.
func endOf(t *Timeline, wait stretch) result.LinkState {
	switch woken := wait.woken; {
	case woken == nil || t.since > wait.From:
		return result.LinkUnknown
	case woken.timer:
		return result.LinkSlept
	case woken.InInterrupt:
		return result.LinkDevice
	case woken.Current.TID <= 0 || woken.Current.Name == "":
		return result.LinkUnknown
	}
	return result.LinkWaited
}

// divideLink finds what the task of link did for most of its time, at the end of which it ran on cpu.
// If it was waiting, divideLink returns its longest wait. Otherwise it fills in link.
func (r *Replay) divideLink(t *Timeline, thread ThreadInfo, link *Link, cpu int) (longest stretch, waited bool) {
	thread.TID = link.Task.TID
	thread.Priority = trace.RealTimePriority(link.Task.Priority)
	spike := Spike{Due: link.From, Late: link.To - link.From, Asked: link.From, Start: link.From}
	var parts []Part
	var waiting int64
	for _, s := range t.stretches(link.Task.TID, link.From, link.To, cpu) {
		if !s.waits {
			parts = JoinParts(parts, r.partsIn(t, thread, &spike, s.Segment))
			continue
		}
		waiting += s.To - s.From
		if s.To-s.From > longest.To-longest.From {
			longest = s
		}
	}
	spike.Parts = parts
	why, share := largestCause(parts, 0)
	if waiting > share {
		return longest, true
	}
	switch why {
	case result.CauseOverrun:
		link.State = result.LinkRan
		link.Samples = t.samples(link.Task.TID, link.From, link.To)
	case result.CausePreempted, result.CauseKernel:
		link.State = result.LinkPreempted
		link.By = preemptor(parts, why, share)
	default:
		link.State = result.LinkHeld
	}
	return longest, false
}

// preemptor returns the By of a link that has parts. share is the time of those that are due to cause.
func preemptor(parts []Part, cause result.Cause, share int64) trace.Task {
	main := mainPart(parts, cause, share)
	if main != nil {
		return trace.Task{TID: main.tid, PID: main.PID, Name: main.Name, Priority: trace.KernelPriority(main.priority)}
	}
	highest := slices.MaxFunc(parts, func(a, b Part) int { return cmp.Compare(a.priority, b.priority) })
	return trace.Task{Priority: trace.KernelPriority(highest.priority)}
}

// partsIn is SegmentParts on the events of a timeline.
func (r *Replay) partsIn(t *Timeline, thread ThreadInfo, s *Spike, segment Segment) []Part {
	events, since := t.eventsOf(segment.CPU)
	if since >= segment.To {
		return []Part{UntracedPart(segment)}
	}
	return r.SegmentParts(thread, s, segment, events, since)
}
