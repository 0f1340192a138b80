package record

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
)

// taskCheckEvery is the minimum time between two checks of a recorded task's thread, after the first two.
const taskCheckEvery = 500 * time.Microsecond

// taskSettings monitors the scheduling settings of the thread that calls a recorded task, at most once every taskCheckEvery.
type taskSettings struct {
	threadSettings
	next rt.Time // the earliest time of the next check
}

func (s *taskSettings) check() {
	now := rt.Now()
	if s.checks >= 2 && now < s.next {
		return
	}
	s.next = now.Add(taskCheckEvery)
	s.read()
}

// threadSettings holds the policy, priority and CPU that a task's thread had when it was first read, and how they have changed
// since. The fields are small, since each task of a group has a threadSettings.
type threadSettings struct {
	policy   rt.Policy // empty if unknown
	priority int16
	cpu      int16 // sched.None unless the thread has been pinned to this CPU throughout
	checks   uint8 // counts the readings; after the first two, it alternates between 3 and 4

	change sched.Change // the kinds of change seen so far; 0 if none
}

// read updates s from the calling thread. A system call can cost a microsecond, so each call reads either the policy or the CPU, in
// turn. The first two calls store the settings, and later calls compare with them.
func (s *threadSettings) read() {
	if s.checks == 4 {
		s.checks = 2
	}
	s.checks++
	now := sched.Unread()
	switch {
	case s.checks == 1:
		now.ReadPolicy()
		s.policy = rt.Policy(sched.PolicyName(now.Policy))
		s.priority = int16(now.Priority)
		s.cpu = sched.None
	case s.checks == 3:
		now.ReadPolicy()
		s.comparePolicy(rt.Policy(sched.PolicyName(now.Policy)), int(now.Priority))
	case s.checks == 2 || (s.cpu != sched.None && s.change&sched.Moved == 0):
		now.CPU = int32(s.cpu)
		if now.ReadPin() {
			s.cpu = int16(now.CPU) // becomes sched.None if the thread has been given more CPUs
		} else {
			s.change |= sched.Moved
		}
	}
}

func (s *threadSettings) comparePolicy(policy rt.Policy, priority int) {
	if policy != s.policy || priority != int(s.priority) {
		s.change |= sched.Rescheduled
	}
}

// applyReported records the settings that an isolated job has read from its own thread. It stores the first report, and compares
// later reports with the first.
func (s *threadSettings) applyReported(policy rt.Policy, priority, cpu int) {
	switch {
	case policy == "":
	case s.checks == 0:
		*s = threadSettings{checks: 1, policy: policy, priority: int16(priority), cpu: int16(cpu)}
	default:
		s.comparePolicy(policy, priority)
		if s.cpu != sched.None && cpu != int(s.cpu) {
			s.change |= sched.Moved
		}
	}
}

// keepShared reduces s, the settings common to a group's tasks so far, to what s has in common with other.
func (s *threadSettings) keepShared(other *threadSettings) {
	switch {
	case s.checks == 0:
		*s = *other
	case s.policy != other.policy || s.priority != other.priority:
		s.policy = ""
	case other.checks == 1: // other's CPU is not known yet
	case s.checks == 1:
		*s = *other
	case s.cpu != other.cpu:
		s.cpu = sched.None
	}
}

// faults returns a sentence on how the thread's settings changed, or nil if they did not. name is the task's name.
func (s *threadSettings) faults(name string) []string {
	switch {
	case s.change&sched.Moved != 0:
		return []string{fmt.Sprintf("The thread of %s was moved off CPU %d during the run.", name, s.cpu)}
	case s.change != 0:
		return []string{fmt.Sprintf("The thread of %s left policy %s, priority %d during the run.", name, s.policy, s.priority)}
	}
	return nil
}

// describe returns a thread called name, with these settings.
func (s *threadSettings) describe(name string) result.Thread {
	t := result.NewThread(name)
	if s.policy != "" {
		t.Policy = s.policy
		t.Priority = result.Count(s.priority)
		t.CPU = result.UnknownIfNegative(result.Count(s.cpu))
	}
	return t
}
