package cause

import (
	"strings"

	"github.com/takt/takt/internal/result"
)

// The limits that throttle a thread. Saved results hold these names, and advice goes by them.
const (
	NameFairServer = "the fair server"
	NameRealTime   = "real-time throttling"
	NameQuota      = "the cgroup's quota"
	NameRest       = "takt's own rest"
)

// IsTimer reports whether the kernel's name for an interrupt or a softirq is that of a timer.
func IsTimer(name string) bool { return strings.Contains(name, "timer") }

// The other names of what is neither a task nor a handler.
const (
	nameThread     = "the thread itself"
	nameRuntime    = "Go's runtime"
	nameWork       = "the previous cycle's work"
	nameOwnWork    = "its work"
	nameMainWait   = "its main wait"
	nameKernelWait = "a wait in the kernel"
	nameOthers     = "others"
	nameOtherTasks = "other tasks"
)

const (
	// The first OrderedParts parts are in order of time. A later part is added to a matching
	// earlier one. A storm of interrupts has thousands.
	OrderedParts = 16
	// From namedParts on, a part unlike any earlier one loses its name.
	namedParts = 32
)

// A Part is a stretch of a spike.
type Part struct {
	Kind     result.PartKind
	Name     string
	PID      int32
	Function string
	Length   int64

	cause    result.Cause // what the spike is put down to, if such parts are most of it
	tid      int32
	priority int // as in Explanation

	// These are for a wait in a watched thread's work.
	chain *Chain    // of the longest that was added up in the part
	call  [2]uint64 // the address and the operand of its system call, while it has no name
}

func (p *Part) matches(other *Part) bool {
	return p.Kind == other.Kind && p.cause == other.cause && p.tid == other.tid && p.Name == other.Name && p.call == other.call
}

// appendPart adds p to the parts of a spike, of which there are never many.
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
	if len(parts) >= namedParts && p.Name != nameOthers {
		return appendPart(parts, Part{Kind: p.Kind, Name: nameOthers, Length: p.Length, cause: p.cause})
	}
	return append(parts, p)
}
