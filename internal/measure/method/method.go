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
	Deadlines result.Deadlines
	// Ordinary methods run under the ordinary policy, unless they are given a priority.
	Ordinary bool
	// RunsGo says that its threads run ordinary Go code, so the runtime is part of what is measured.
	RunsGo bool
	// OwnProcess says that its threads run in another process.
	OwnProcess bool
	// Polls says that its threads never sleep. Their samples are the gaps between readings of the clock.
	Polls bool
	// Watches says that it has no threads, and times those of another program.
	Watches bool

	// nominalRate stands in for the rate of a method that takes none.
	nominalRate ticker.Rate
	// check refuses what only this method cannot do. It may be nil.
	check func(Cycle) error
	// choose takes as many of the default CPUs as the method needs.
	choose     func(CPUCandidates) rt.CPUSet
	newSampler func(*Thread) (sampler, error)
}

// all lists the methods with threads of their own, in the order in which users are told of them.
var all = []*Method{Absolute, Callback, Isolated, Poll, Relative, Ticker}

// Names lists the methods.
func Names() (names []string) {
	for _, m := range all {
		names = append(names, m.Name)
	}
	return names
}

// Named returns the method of that name.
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

// Sampling says what the samples in the method's results are.
func (m *Method) Sampling() result.Sampling {
	return result.Sampling{Deadlines: m.Deadlines, Gaps: m.Polls, Watched: m.Watches, Named: m.Watches}
}

// A Cycle says when a thread wakes, and what it does then.
type Cycle struct {
	Rate    ticker.Rate
	Phase   time.Duration // moves every deadline off the whole multiples of the period
	Spin    time.Duration // as ticker.Loop.Spin
	Work    time.Duration // computing to do, as timed at the CPU's best speed
	Clock   rt.Clock      // to sleep on and read
	Memmove int           // the bytes that a poll copies between readings
}

// Rate returns c.Rate, or the method's nominal rate if the method takes no rate.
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

// CPUCandidates are what a method chooses its CPUs from, when none is named.
type CPUCandidates struct {
	machine.Default
	Spare    rt.CPUSet // the process's CPUs that are not candidates
	RealTime bool      // the threads will ask for a real-time policy
}

// Choose returns the CPUs to measure, out of o. An empty set means one unpinned thread.
func (m *Method) Choose(o CPUCandidates) rt.CPUSet { return m.choose(o) }

func everyCPU(o CPUCandidates) rt.CPUSet { return o.CPUs }
func lastCPU(o CPUCandidates) rt.CPUSet  { return o.Last() }
