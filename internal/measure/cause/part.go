package cause

import (
	"strings"

	"github.com/takt/takt/internal/result"
)

// The names of the limits that can throttle a thread. Saved results contain these strings, and reports choose their advice by them.
const (
	NameFairServer = "the fair server"
	NameRealTime   = "real-time throttling"
	NameQuota      = "the cgroup's quota"
	NameRest       = "takt's own rest"
)

// IsTimer reports whether name, the kernel's name for an interrupt or a softirq, is the name of a timer.
func IsTimer(name string) bool { return strings.Contains(name, "timer") }

// The other values of [Part.Name] that name neither a task nor a handler.
const (
	nameThread       = "the thread itself"
	nameRuntime      = "Go's runtime"
	namePreviousWork = "the previous cycle's work"
	nameOwnWork      = "its work"
	nameMainWait     = "its main wait"
	nameKernelWait   = "a wait in the kernel"
	nameOthers       = "others"
	nameOtherTasks   = "other tasks"
)

const (
	// OrderedParts is how many parts of a spike are kept in order of time. Once a spike has that many, a new part is added to any
	// earlier part that matches it, because an interrupt storm would otherwise produce thousands.
	OrderedParts = 16
	// Once a spike has maxNamedParts parts, a new part that matches none of them is renamed to nameOthers.
	maxNamedParts = 32
)

// A Part is the time within a spike that was spent on one thing, such as one task or one interrupt handler. The lengths of a spike's
// parts add up to the length of the spike.
type Part struct {
	Kind     result.PartKind
	Name     string // the task, handler, softirq or limit; "" if there is none to name
	PID      int32  // the task's process; 0 if unknown
	Function string // the kernel function that the task was in; set only for CauseKernel, and only with stacks
	Length   int64  // ns

	cause    result.Cause // the spike's cause, if the parts with this cause have the largest total length
	tid      int32        // the task that Name names; 0 if Name names no task
	priority int          // the task's real-time priority, on the scale of [Explanation.Priority]

	// These are for a wait in a watched thread's work.
	chain *Chain    // the chain of the longest wait that was merged into this part
	call  [2]uint64 // the address and first argument of the system call; they keep waits apart until [Spike.NameParts] names them
}

// matches reports whether p and other were spent on the same thing, and so can be merged.
func (p *Part) matches(other *Part) bool {
	return p.Kind == other.Kind && p.cause == other.cause && p.tid == other.tid && p.Name == other.Name && p.call == other.call
}

// appendPart appends p to parts, or adds its length to a matching part, and returns the result. The slice stays short: see
// OrderedParts and maxNamedParts.
func appendPart(parts []Part, p Part) []Part {
	if p.Length <= 0 {
		return parts
	}
	first := max(len(parts)-1, 0)
	if len(parts) >= OrderedParts {
		first = 0
	}
	for i := len(parts) - 1; i >= first; i-- {
		if parts[i].matches(&p) {
			parts[i].Length += p.Length
			if p.chain != nil && (parts[i].chain == nil || p.chain.length() > parts[i].chain.length()) {
				parts[i].chain = p.chain
			}
			return parts
		}
	}
	if len(parts) >= maxNamedParts && p.Name != nameOthers {
		return appendPart(parts, Part{Kind: p.Kind, Name: nameOthers, Length: p.Length, cause: p.cause})
	}
	return append(parts, p)
}
