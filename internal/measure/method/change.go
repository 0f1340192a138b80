package method

import (
	"fmt"
	"strings"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/sched"
)

// fail records notes as the reasons why the thread has failed. The run then ends, and cannot pass. Without notes, fail does
// nothing. Any goroutine may call it.
func (t *Thread) fail(notes ...string) {
	if len(notes) > 0 {
		t.failure.Store(&notes)
	}
}

// Changed reports whether the thread no longer has the settings that it began with.
func (t *Thread) Changed() bool { return t.check.Changed() }

// Faults returns sentences that say why the thread's figures ended early, or nil if they did not.
func (t *Thread) Faults() []string {
	failure := t.failure.Load()
	switch {
	case failure != nil:
		return *failure
	case t.Changed():
		return []string{changeNote(t.Name(), &t.check, t.begin) + " Its figures end there, and so did the run."}
	}
	return nil
}

// changeNote returns a sentence on the change of settings that check found in the thread called name. begin is the start of the
// run.
func changeNote(name string, check *sample.SettingsCheck, begin int64) string {
	before, after := &check.Before, &check.After
	change := after.Since(before)
	var changes []string
	if change&sched.Moved != 0 {
		changes = append(changes, fmt.Sprintf("was moved from CPU %d to CPU %d (by taskset, a cpuset, or that CPU going offline)",
			before.CPU, after.CPU))
	}
	switch {
	case change&sched.Rescheduled != 0:
		changes = append(changes, fmt.Sprintf("went from policy %s to %s", describePolicy(before), describePolicy(after)))
	case change&sched.Reniced != 0:
		changes = append(changes, fmt.Sprintf("went from nice %d to %d", before.Nice, after.Nice))
	case change&sched.SlackChanged != 0:
		changes = append(changes, fmt.Sprintf("went from a timer slack of %v to %v", result.Nanos(before.Slack), result.Nanos(after.Slack)))
	}
	return fmt.Sprintf("The thread of %s %s, %v into the run.",
		name, strings.Join(changes, " and "), result.Nanos(max(grid.Sub(check.At, begin), 0)))
}

func describePolicy(s *sched.Settings) string {
	if s.Priority == 0 {
		return sched.PolicyName(s.Policy)
	}
	return fmt.Sprintf("%s %d", sched.PolicyName(s.Policy), s.Priority)
}
