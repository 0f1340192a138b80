// Package method holds the ways to wait for deadlines. Each is one [Method] value, in a file of its own, and runs
// on a [Thread] that pushes a sample for each deadline that it serves. Times are nanoseconds.
package method

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Method is a way to wait for deadlines. Other packages test its fields, and never compare it with a particular Method.
type Method struct {
	Name      string
	Deadlines result.Deadlines // where the method's deadlines lie, if it has any
	// Ordinary says that the method's threads run under SCHED_OTHER, unless they are given a priority.
	Ordinary bool
	// RunsGo says that the threads run ordinary Go code, so Go's runtime is part of what is measured.
	RunsGo bool
	// OwnProcess says that the threads run in a child process.
	OwnProcess bool
	// Polls says that the threads never sleep. Their samples are the gaps between readings of the clock.
	Polls bool
	// Watches says that the method has no threads of its own, and times the threads of another program.
	Watches bool

	// nominalRate is used in place of Cycle.Rate by a method that has no period. It is zero for the other methods.
	nominalRate ticker.Rate
	// check returns an error for a Cycle that this method in particular cannot run. It may be nil.
	check func(Cycle) error
	// choose returns the CPUs to measure if the user names none.
	choose     func(CPUCandidates) rt.CPUSet
	newSampler func(*Thread) (sampler, error)
}

// all lists the methods with threads of their own, in the order in which users are told of them.
var all = []*Method{Absolute, Callback, Isolated, Poll, Relative, Ticker}

// Names returns the names of the methods that have threads of their own, which is all but Watch.
func Names() (names []string) {
	for _, m := range all {
		names = append(names, m.Name)
	}
	return names
}

// Named returns the method called name, or an error that lists the valid names.
func Named(name string) (*Method, error) {
	if name == Watch.Name {
		return Watch, nil
	}
	names := Names()
	i := slices.Index(names, name)
	if i < 0 {
		last := len(names) - 1
		return nil, fmt.Errorf("unknown method %q: use %s or %s", name, strings.Join(names[:last], ", "), names[last])
	}
	return all[i], nil
}

// Sampling returns the description of the samples in the method's results.
func (m *Method) Sampling() result.Sampling {
	return result.Sampling{Deadlines: m.Deadlines, Gaps: m.Polls, Watched: m.Watches, Named: m.Watches}
}

// A Cycle says when a thread wakes, and what it does then.
type Cycle struct {
	Rate    ticker.Rate
	Phase   time.Duration // the offset of every deadline from the whole multiples of the period
	Spin    time.Duration // how long to busy-wait before each deadline, or ticker.SpinAuto
	Work    time.Duration // how much to compute in each cycle, as timed at the CPU's best speed
	Clock   rt.Clock      // the clock that the thread sleeps on and reads
	Memmove int           // how many bytes a polling thread copies between two readings of the clock
}

// Rate returns c.Rate, or the method's nominal rate if the method has no period.
func (m *Method) Rate(c Cycle) ticker.Rate {
	if m.nominalRate.N > 0 {
		return m.nominalRate
	}
	return c.Rate
}

// Check returns an error if the method cannot run the cycle c on any machine.
func (m *Method) Check(c Cycle) error {
	if m.check != nil {
		if err := m.check(c); err != nil {
			return err
		}
	}
	rate := m.Rate(c)
	if err := rate.Validate(); err != nil {
		return err
	}
	switch {
	case rate.Per/time.Duration(rate.N) < time.Microsecond:
		return fmt.Errorf("the period %v is under 1µs, the shortest that can be measured", rate)
	case c.Phase < 0 || c.Phase >= rate.Offset(1):
		return fmt.Errorf("the phase %v is negative, or not under the period of %v", c.Phase, rate)
	case c.Phase > 0 && m.Deadlines != result.DeadlinesAligned:
		return fmt.Errorf("a phase needs deadlines on multiples of the period; method %s has none", m.Name)
	case c.Spin < 0 && c.Spin != ticker.SpinAuto:
		return fmt.Errorf("the spin %v is negative", c.Spin)
	case c.Work < 0 || c.Work > time.Minute:
		return fmt.Errorf("the work %v is outside 0 to 1m", c.Work)
	case c.Memmove != 0 && !m.Polls:
		return errors.New("a memmove between readings needs method poll")
	}
	return nil
}

// CPUCandidates are the CPUs from which a method chooses, when the user names none.
type CPUCandidates struct {
	machine.Default
	Spare    rt.CPUSet // the process's CPUs that are not candidates
	RealTime bool      // the threads will ask for a real-time policy
}

// Choose returns the CPUs to measure, out of the candidates c. An empty set means one unpinned thread.
func (m *Method) Choose(c CPUCandidates) rt.CPUSet { return m.choose(c) }

func everyCPU(c CPUCandidates) rt.CPUSet { return c.CPUs }
func lastCPU(c CPUCandidates) rt.CPUSet  { return c.Last() }
