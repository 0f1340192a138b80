package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// notes collects the sentences that tell the user where a run differs from its plan.
type notes struct {
	list    []string
	refused []refusal // kept apart until addRefusals adds them to list
}

// A refusal records a default setting that could not be applied, and what the run got instead.
type refusal struct {
	outcome string // completes the sentence "This run has ...", as in "no locked memory"
	err     error
}

func (n *notes) add(sentences ...string) { n.list = append(n.list, sentences...) }

func (n *notes) addf(format string, args ...any) { n.add(fmt.Sprintf(format, args...)) }

func (n *notes) refuse(outcome string, err error) {
	n.refused = append(n.refused, refusal{outcome, err})
}

// addRefusals turns the refusals into notes. In the usual case, a user without privileges, it combines them into one note.
func (n *notes) addRefusals() {
	var outcomes []string
	for _, f := range n.refused {
		if errors.Is(f.err, fs.ErrPermission) {
			outcomes = append(outcomes, f.outcome)
		}
	}
	if len(outcomes) > 1 && len(outcomes) == len(n.refused) && os.Geteuid() != 0 {
		n.addf("Without privileges, this run has %s. Run as root, or see docs/privileges.md for CAP_SYS_NICE and the rest.",
			strings.Join(outcomes, ", "))
		return
	}
	for _, f := range n.refused {
		n.addf("This run has %s: %v.", f.outcome, f.err)
	}
}
