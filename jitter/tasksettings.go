package jitter

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// taskLookEvery is the least time between two looks at a recorded task's thread, after the first two.
const taskLookEvery = 500 * time.Microsecond

// taskSettings follows the policy and the CPU of the thread that calls a recorded task. A system
// call can cost a microsecond, so each look reads only one of the two, in turn.
type taskSettings struct {
	looks int64
	next  rt.Time

	policy   rt.Policy
	priority int
	cpu      int // -1 unless the thread has been pinned to it throughout

	rescheduled, moved bool
}

func (s *taskSettings) look() {
	now := rt.Now()
	if s.looks >= 2 && now < s.next {
		return
	}
	s.next = now.Add(taskLookEvery)
	s.looks++
	switch {
	case s.looks == 1:
		s.policy, s.priority = machine.ThreadPolicy()
		s.cpu = -1
	case s.looks == 2:
		s.cpu, _ = machine.ThreadCPU(-1)
	case s.looks%2 == 1:
		policy, priority := machine.ThreadPolicy()
		s.rescheduled = s.rescheduled || policy != s.policy || priority != s.priority
	case s.cpu >= 0 && !s.moved:
		cpu, allowed := machine.ThreadCPU(s.cpu)
		s.moved = !allowed
		if allowed {
			s.cpu = cpu // it may have been given more CPUs, and then the result names none
		}
	}
}

// hear takes the settings that an isolated job has read for itself.
func (s *taskSettings) hear(policy rt.Policy, priority, cpu int) {
	switch {
	case policy == "":
	case s.looks == 0:
		*s = taskSettings{looks: 1, policy: policy, priority: priority, cpu: cpu}
	default:
		s.rescheduled = s.rescheduled || policy != s.policy || priority != s.priority
		s.moved = s.moved || (s.cpu >= 0 && cpu != s.cpu)
	}
}

// change says what happened to the thread, or "" if its settings held.
func (s *taskSettings) change() string {
	switch {
	case s.moved:
		return fmt.Sprintf("was moved off CPU %d", s.cpu)
	case s.rescheduled:
		return fmt.Sprintf("left policy %s, priority %d", s.policy, s.priority)
	}
	return ""
}

// describe sets those of the thread's settings that are known.
func (s *taskSettings) describe(t *Thread) {
	if s.looks == 0 || s.policy == machine.Unknown {
		return
	}
	t.Policy = s.policy
	t.Priority = Count(s.priority)
	if s.cpu >= 0 {
		t.CPU = Count(s.cpu)
	}
}
