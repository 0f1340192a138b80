package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/rt"
)

// Unknown is the text of a fact that could not be read. None is the text of an empty list.
const (
	Unknown = "unknown"
	None    = "none"
)

// A Fact is a property of the machine that cannot always be read. The zero Fact is unknown.
type Fact[T any] struct {
	Value T
	Known bool
}

func known[T any](value T) Fact[T] { return Fact[T]{Value: value, Known: true} }

// textFact returns a fact that is a name or a phrase. Empty text gives an unknown fact.
func textFact(text string) Fact[string] {
	if text == "" || text == Unknown {
		return Fact[string]{}
	}
	return known(text)
}

// String returns the fact as it is printed and saved.
func (f Fact[T]) String() string {
	if !f.Known {
		return Unknown
	}
	return fmt.Sprint(f.Value)
}

// A Switch is a feature that is on or off.
type Switch bool

func (s Switch) String() string {
	if s {
		return "on"
	}
	return "off"
}

// Guest is true for a virtual machine.
type Guest bool

func (g Guest) String() string {
	if g {
		return "guest"
	}
	return None
}

// Words is a list of flags or privileges.
type Words []string

func (w Words) String() string { return cmp.Or(strings.Join(w, " "), None) }

// Has reports whether w contains all of words.
func (w Words) Has(words ...string) bool {
	for _, word := range words {
		if !slices.Contains(w, word) {
			return false
		}
	}
	return true
}

// CPUs is a set of CPUs that may be empty.
type CPUs rt.CPUSet

func (c CPUs) String() string { return cmp.Or(rt.CPUSet(c).String(), None) }

// IRQs counts the device interrupts that are in use.
type IRQs struct {
	OnCPUs int // how many of them can be delivered to the CPUs given to [Root.Inspect]
	Total  int
}

func (i IRQs) String() string { return fmt.Sprintf("%d of %d", i.OnCPUs, i.Total) }

// Governors lists the distinct frequency governors of the inspected CPUs. A governor that cannot be read is listed as unknown.
type Governors []Fact[string]

func (g Governors) String() string {
	var names []string
	for _, governor := range g {
		names = append(names, governor.String())
	}
	return strings.Join(names, " ")
}

// An IdleState is a C-state, and the time that a CPU takes to leave it.
type IdleState struct {
	Name        string
	ExitLatency time.Duration
}

// IdleStates lists the idle states that are enabled on any of the inspected CPUs.
type IdleStates struct {
	Enabled  []IdleState // the enabled states, in ascending order of exit latency
	NoDriver bool        // the kernel has no cpuidle driver, and so no states
}

const noIdleDriver = "no cpuidle driver"

func (i IdleStates) String() string {
	if i.NoDriver {
		return noIdleDriver
	}
	var states []string
	for _, state := range i.Enabled {
		states = append(states, state.Name+" "+units.Exact(state.ExitLatency))
	}
	return cmp.Or(strings.Join(states, ", "), None)
}

// A Quota allows Runtime of CPU time in each Period. The zero Quota allows any amount.
type Quota struct{ Runtime, Period time.Duration }

// Limited reports whether q restricts the CPU time.
func (q Quota) Limited() bool { return q.Period > 0 }

// share returns the fraction of one CPU that q allows.
func (q Quota) share() float64 { return float64(q.Runtime) / float64(q.Period) }

func (q Quota) String() string {
	if !q.Limited() {
		return None
	}
	return units.Exact(q.Runtime) + " in " + units.Exact(q.Period)
}

// Throttling is a quota that the kernel applies to a whole scheduling class: RT throttling, or the fair server (see [Facts]). The
// zero value means off.
type Throttling struct{ Quota }

func (t Throttling) String() string {
	if !t.Limited() {
		return "off"
	}
	return t.Quota.String()
}

// An RTBudget is the time that a cgroup's real-time threads may run in each period.
type RTBudget struct {
	Runtime time.Duration
	Limited bool // false if there is no limit; Runtime then has no meaning
}

func (b RTBudget) String() string {
	if !b.Limited {
		return "unlimited"
	}
	return units.Exact(b.Runtime)
}
