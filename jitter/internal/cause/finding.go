package cause

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/units"
)

// A Finding is one piece of evidence. It becomes a sentence only when it is saved.
type Finding interface{ String() string }

type rested struct{}

func (rested) String() string { return "takt made the thread rest, as it had held its CPU too long" }

type blocked struct{}

func (blocked) String() string {
	return "was blocked outside its own sleep, as by SIGSTOP, a debugger or a frozen cgroup"
}

type queued time.Duration

func (f queued) String() string {
	if f == 0 {
		return "no wait for the CPU was seen"
	}
	return fmt.Sprintf("waited %s for the CPU", units.Short(time.Duration(f)))
}

type heldBack time.Duration

func (f heldBack) String() string {
	return fmt.Sprintf("the call began %s after the kernel woke the thread", units.Short(time.Duration(f)))
}

type faults struct{ all, major uint16 }

func (f faults) String() string {
	return fmt.Sprintf("%d page faults, %d of them major", f.all, f.major)
}

type outOfQuota struct {
	times  int64
	within time.Duration
}

func (f outOfQuota) String() string {
	return fmt.Sprintf("the cgroup ran out of CPU quota %d times within %s", f.times, units.Short(f.within))
}

type realTimePause time.Duration

func (f realTimePause) String() string {
	return fmt.Sprintf("the kernel stops real-time threads for %v when they use up their share", time.Duration(f))
}

type competitor struct {
	task     string
	outranks bool
}

func (f competitor) String() string {
	if f.outranks {
		return f.task + " ran there at the same or a higher priority"
	}
	return f.task + " was the busiest task there"
}

type smis struct {
	count  int64
	within time.Duration
}

func (f smis) String() string {
	return fmt.Sprintf("%d system management interrupts within %s", f.count, units.Short(f.within))
}

type stolen struct{ atLeast, within time.Duration }

func (f stolen) String() string {
	return fmt.Sprintf("the hypervisor took at least %s more than usual within %s", units.Short(f.atLeast), units.Short(f.within))
}

type storm struct {
	source       string
	count, usual int64
	within       time.Duration
}

func (f storm) String() string {
	return fmt.Sprintf("%s: %d within %s, where %d are usual", f.source, f.count, units.Short(f.within), f.usual)
}
