package account

import (
	"fmt"

	"github.com/takt/takt/internal/units"
)

// A Job says how much of a task's timing has come back from the isolated job that runs it.
type Job struct {
	Lost int64 // calls that found the job's ring full
	Died bool
}

// Faults returns the reasons, if any, why the figures of the task are incomplete.
func (j Job) Faults(name string) (notes []string) {
	if j.Lost > 0 {
		notes = append(notes, fmt.Sprintf("%s calls of %s are in no figure, as its job's ring was full.", units.Grouped(j.Lost), name))
	}
	if j.Died {
		notes = append(notes, fmt.Sprintf("The job of %s died, so its record is cut short.", name))
	}
	return notes
}
