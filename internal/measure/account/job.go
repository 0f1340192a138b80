package account

import (
	"fmt"

	"github.com/takt/takt/internal/units"
)

// A Job records what was lost of a task's timing, when the task runs in an isolated job (a process of its own).
type Job struct {
	Lost int64 // the number of calls that were not recorded, because the job's ring was full
	Died bool  // the job's process died, so the record ends early
}

// Faults returns the reasons, if any, why the task's figures are incomplete. name is the task's name.
func (j Job) Faults(name string) (notes []string) {
	if j.Lost > 0 {
		notes = append(notes, fmt.Sprintf("%s calls of %s are in no figure, as its job's ring was full.", units.Grouped(j.Lost), name))
	}
	if j.Died {
		notes = append(notes, fmt.Sprintf("The job of %s died, so its record is cut short.", name))
	}
	return notes
}
