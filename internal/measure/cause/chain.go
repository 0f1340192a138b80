package cause

import (
	"cmp"
	"slices"
	"strings"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file finds out why a watched thread waited within its work: which task woke the thread, which task had woken that task,
// and so on.

// maxLinks is the maximum length of a [Chain].
const maxLinks = 8

// A Sample is a profiling sample: it records what a running task was doing when the kernel's timer tick interrupted it.
type Sample struct {
	PID        int32          // the task's process
	IP         uint64         // the user-space instruction pointer
	SyscallArg uint64         // the first argument of the task's system call; meaningless outside a system call
	Time       int64          // ns on the monotonic clock
	Activity   trace.Activity // what the kernel was doing for the task
}

// A Link is one task of a [Chain]. It says what the task spent the most time on while the task of the previous link waited.
type Link struct {
	Task     trace.Task
	InKernel bool // Task is a kernel thread
	State    result.LinkState
	// From and To are times on the monotonic clock. If the task waited, they bound its longest wait. Otherwise they bound the time
	// for which the previous link waited for it or, in [Spike.Work], the whole spike.
	From, To int64

	// Preemptor is the task that caused more than half of the preemption, if State is LinkPreempted. If no single task did,
	// only its Priority is set, to the highest priority among the preempting tasks.
	Preemptor   trace.Task
	Interrupt   string     // the interrupt handler or softirq that woke the task; "" if none did, or it has no name
	Samples     []Sample   // the task's samples, if State is LinkRan
	Site        trace.Site // where in its program the task waited; zero if unknown
	SyscallArg  uint64     // the first argument of the system call at Site
	WaitedForIO bool       // the wait was uninterruptible, and the chain ends at a device; set only in the first link

	// These are set only in [Spike.Work], and only if [Spike.HasMuchUsualWork].
	UsualWork    int64    // how long the work of a normal cycle takes, in ns
	UsualSamples []Sample // samples from earlier, normal cycles, to compare Samples with

	// Function is the function in which the task ran or waited, and File is the file on which it waited. The caller of
	// [Replay.DivideLong] sets them, from Samples or from Site and SyscallArg.
	Function, File string
}

// A Chain is a sequence of tasks that waited for each other. The first link is a watched thread, and the task of each further link
// woke the task of the previous link or, if several held the lock for which that task waited, held it longest.
type Chain struct{ Links []Link }

// length returns the duration of the first link, in ns.
func (c *Chain) length() int64 { return c.Links[0].To - c.Links[0].From }

func (c *Chain) last() *Link { return &c.Links[len(c.Links)-1] }

// culprit returns the last link that is a user-space thread and whose state is known. It skips the first link, which is the watched
// thread itself, and returns nil if no link qualifies.
func (c *Chain) culprit() *Link {
	for i := len(c.Links) - 1; i > 0; i-- {
		if !c.Links[i].InKernel && c.Links[i].State != result.LinkUnknown {
			return &c.Links[i]
		}
	}
	return nil
}

// endsAtDevice reports whether the chain ends at a device's interrupt, or at a kernel thread that handles a device's interrupts.
func (c *Chain) endsAtDevice() bool {
	last := c.last()
	byInterrupt := last.State == result.LinkDevice && last.Interrupt != "RCU" && !IsTimer(last.Interrupt)
	return byInterrupt || (last.InKernel && strings.HasPrefix(last.Task.Name, "irq/"))
}

// isInversion reports whether c shows a priority inversion: the watched thread is real-time, the chain ends at a user-space thread
// that was preempted, and both that thread and its preemptor have a lower priority than the watched thread.
func (c *Chain) isInversion() bool {
	first, last := c.Links[0].Task, c.last()
	return first.RealTime() && last.State == result.LinkPreempted && !last.InKernel &&
		last.Task.Priority > first.Priority && last.Preemptor.Priority > first.Priority
}

// followWait returns the chain that explains wait, a wait of the watched thread task. It goes from each task to the task that woke
// it, and stops at a task that did not wait for another task, or at maxLinks.
func (r *Replay) followWait(t *Timeline, thread ThreadInfo, task trace.Task, wait taskSegment) *Chain {
	c := new(Chain)
	link := Link{Task: task}
	for {
		link.From = wait.From
		link.To = wait.To
		if wait.switchOut != nil {
			link.Site = wait.switchOut.Site
			link.SyscallArg = wait.switchOut.SyscallArg
		}
		link.State = stateOfWait(t, wait)
		if link.State == result.LinkDevice {
			link.Interrupt = wait.wakeUp.interrupt
		}
		c.Links = append(c.Links, link)
		if link.State != result.LinkWaited || len(c.Links) == maxLinks {
			return c
		}
		holder := t.longestTurn(wait)
		link = Link{From: holder.from, To: min(holder.release.Time, wait.To)}
		link.Task, link.InKernel = t.completeTask(holder.release.Current, holder.release.Time)
		if link.Task.TID == task.TID { // what the watched thread did before is no cause of its wait
			c.last().State = result.LinkUnknown
			return c
		}
		var waited bool
		wait, waited = r.classifyLink(t, thread, &link, holder.release.cpu)
		if !waited {
			c.Links = append(c.Links, link)
			return c
		}
		if t.mayHavePassedOn(c.last(), &link, wait, holder.release.cpu) {
			c.last().State = result.LinkUnknown
			return c
		}
	}
}

// stateOfWait returns the state of a link whose task spent its time in wait. The state depends on what ended the wait.
func stateOfWait(t *Timeline, wait taskSegment) result.LinkState {
	switch wakeUp := wait.wakeUp; {
	case wakeUp == nil || t.since > wait.From:
		return result.LinkUnknown
	case wakeUp.timer:
		return result.LinkSlept
	case wakeUp.InInterrupt:
		return result.LinkDevice
	case wakeUp.Current.TID <= 0 || wakeUp.Current.Name == "":
		return result.LinkUnknown
	}
	return result.LinkWaited
}

// classifyLink finds what link.Task spent the most time on between link.From and link.To. cpu is where the task ran at link.To. If
// the task waited for longer than any other cause took, classifyLink returns its longest wait and true. Otherwise it sets link.State,
// with link.Samples or link.Preemptor, and returns false.
func (r *Replay) classifyLink(t *Timeline, thread ThreadInfo, link *Link, cpu int) (longest taskSegment, waited bool) {
	thread.TID = link.Task.TID
	thread.Priority = trace.RealTimePriority(link.Task.Priority)
	// A Replay divides only spikes, so treat the link's time as a spike that consists entirely of work.
	spike := Spike{Due: link.From, Length: link.To - link.From, WakeTarget: link.From, Start: link.From}
	var parts []Part
	var waiting int64
	for _, s := range t.segmentsOf(link.Task.TID, link.From, link.To, cpu) {
		if !s.isWait {
			parts = JoinParts(parts, r.partsIn(t, thread, &spike, s.Segment))
			continue
		}
		waiting += s.To - s.From
		if s.To-s.From > longest.To-longest.From {
			longest = s
		}
	}
	spike.Parts = parts
	cause, causeTime := largestCause(parts, 0)
	if waiting > causeTime {
		return longest, true
	}
	switch cause {
	case result.CauseOverrun:
		link.State = result.LinkRan
		link.Samples = t.samples(link.Task.TID, link.From, link.To)
	case result.CausePreempted, result.CauseKernel:
		link.State = result.LinkPreempted
		link.Preemptor = preemptor(parts, cause, causeTime)
	default:
		link.State = result.LinkHeld
	}
	return longest, false
}

// preemptor returns the value for [Link.Preemptor], given the parts of the link's time. causeTime is the total length, in ns, of the parts
// that have the given cause.
func preemptor(parts []Part, cause result.Cause, causeTime int64) trace.Task {
	dominant := dominantPart(parts, cause, causeTime)
	if dominant != nil {
		return trace.Task{TID: dominant.tid, PID: dominant.PID, Name: dominant.Name, Priority: trace.KernelPriority(dominant.priority)}
	}
	highest := slices.MaxFunc(parts, func(a, b Part) int { return cmp.Compare(a.priority, b.priority) })
	return trace.Task{Priority: trace.KernelPriority(highest.priority)}
}

// partsIn returns the parts of one segment of s, by calling [Replay.SegmentParts] with the events that t has for the segment's CPU.
func (r *Replay) partsIn(t *Timeline, thread ThreadInfo, s *Spike, segment Segment) []Part {
	events, since := t.eventsOf(segment.CPU)
	if since >= segment.To {
		return []Part{UntracedPart(segment)}
	}
	return r.SegmentParts(thread, s, segment, events, since)
}
