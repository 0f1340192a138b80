package watch

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker"
)

// A Target says what to watch. A thread can be given by name, by TID or as name/TID: see [result.NamesTask].
type Target struct {
	PID     int      // the process to watch with its descendants; the watching process itself is always left out
	Threads []string // the threads to judge; if empty, the watcher chooses

	Rate  ticker.Rate            // the rate that every judged thread should keep; zero if none is stated
	Rates map[string]ticker.Rate // rates for particular threads, which override Rate

	// Limits choose the cycles to explain. No figure depends on them.
	Limits []result.Limit
}

// Check returns an error if the target cannot be watched.
func (t Target) Check(root machine.Root) error {
	p, ok := root.Process(t.PID)
	switch {
	case !ok || p.Exited:
		return fmt.Errorf("there is no process %d; find the number with pidof or ps", t.PID)
	case root.ShiftsTime():
		return errors.New("this process is in a time namespace, and the kernel's trace is not; watch from outside it")
	case p.PID != t.PID:
		return fmt.Errorf("%d is a thread of the process %d: watch that, and choose the thread %[1]d", t.PID, p.PID)
	}
	return nil
}

// A selector matches the thread names in a Target against the program's threads.
type selector struct {
	Target
	names []string        // the entries of Threads, and then the keys of Rates
	found map[string]bool // the names that have matched a thread with cycles
}

func newSelector(t Target) selector {
	return selector{Target: t, names: slices.Concat(t.Threads, slices.Sorted(maps.Keys(t.Rates))), found: map[string]bool{}}
}

// A role is what the Target says of one thread.
type role struct {
	name     string      // the thread's name when the role was computed
	named    bool        // Threads or Rates names the thread, so it is judged
	excluded bool        // Threads names only other threads, so this thread's cycles are not counted
	limited  bool        // a limit names the thread
	rate     ticker.Rate // the stated rate; zero if there is none
	period   int64       // the period of rate, in ns; 0 if none is stated

	// These are the tightest limits on the thread's work, finish and interval, in ns, or grid.Never without a limit. A cycle that
	// exceeds one is a spike.
	maxWork, maxFinish, maxInterval int64
	maxLate                         int64 // the same for latency; in a thread without deadlines, it bounds finish too
}

// roleOf returns t's role. The role is cached in t, and computed again when t's name changes.
func (c *selector) roleOf(t *thread) *role {
	if t.role.name == t.name && t.role.maxWork != 0 {
		return &t.role
	}
	r := role{name: t.name, rate: c.Rate, maxWork: grid.Never, maxFinish: grid.Never, maxInterval: grid.Never, maxLate: grid.Never}
	for _, name := range c.names {
		if !t.isNamed(name) {
			continue
		}
		r.named = true
		if rate, ok := c.Rates[name]; ok {
			r.rate = rate
		}
	}
	r.excluded = len(c.Threads) > 0 && !r.named
	if r.rate.N > 0 {
		r.period = int64(r.rate.Offset(1))
	}
	bounds := map[string]*int64{"work": &r.maxWork, "finish": &r.maxFinish, "interval": &r.maxInterval, "latency": &r.maxLate}
	for _, l := range c.Limits {
		named := l.Thread() != "" && t.isNamed(l.Thread())
		r.limited = r.limited || named
		of, bound := l.Bound()
		if bounds[of] != nil && (named || l.Thread() == "") {
			*bounds[of] = min(*bounds[of], max(int64(bound), 1))
		}
	}
	t.role = r
	return &t.role
}

func (t *thread) isNamed(name string) bool { return result.NamesTask(name, t.name, int(t.tid)) }

// noteCycle marks as found the names that match t, which has made a cycle.
func (c *selector) noteCycle(t *thread) {
	if len(c.found) == len(c.names) {
		return
	}
	for _, name := range c.names {
		if t.isNamed(name) {
			c.found[name] = true
		}
	}
}

// faults returns a sentence for each name that has matched no thread with cycles.
func (c *selector) faults() (faults []string) {
	for i, name := range c.names {
		if !c.found[name] && slices.Index(c.names, name) == i {
			faults = append(faults, fmt.Sprintf("No thread with the name or the number %q made a cycle.", name))
		}
	}
	return faults
}
