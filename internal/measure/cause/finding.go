package cause

import (
	"fmt"

	"github.com/takt/takt/internal/result"
)

// Findings returns a sentence for each piece of evidence about s that its parts do not show. They become [result.Spike.Evidence].
func Findings(s *Spike) (findings []string) {
	add := func(format string, args ...any) { findings = append(findings, fmt.Sprintf(format, args...)) }
	if s.Rested {
		add("takt made the thread rest, as it had held its CPU too long")
	}
	if s.OutOfQuota {
		add("the cgroup ran out of CPU quota meanwhile")
	}
	if s.Waited > 0 {
		add("waited %s for the CPU", result.Nanos(s.Waited.Nanos()))
	}
	if s.Faults > 0 {
		add("%d page faults, %d of them major", s.Faults, s.Major)
	}
	if s.Held > 0 && s.WakeTarget != never {
		add("the call began %s after the kernel woke the thread", result.Nanos(s.Held.Nanos()))
	}
	if s.Blocked {
		add("was blocked outside its own sleep, as by SIGSTOP, a debugger or a frozen cgroup")
	}
	if s.Overwritten > 0 {
		add("the kernel's record of its first %s had been overwritten", result.Nanos(s.Overwritten))
	}
	return findings
}
