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

// A Target says what to watch. A thread is named as for [result.NamesTask].
type Target struct {
	PID     int      // it and its descendants, but never the watching process itself
	Threads []string // those to judge; if there are none, the watcher chooses

	Rate  ticker.Rate            // that every judged thread should keep; zero if none is stated
	Rates map[string]ticker.Rate // that the threads of each name should keep, in place of Rate

	// Limits choose the cycles to explain. No figure depends on them.
	Limits []result.Limit
}

// Check reports a target that cannot be watched.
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

// A choice applies a Target's names to the program's threads.
type choice struct {
	Target
	names []string        // of Threads, and then of Rates
	found map[string]bool // for each of those, whether such a thread has made a cycle
}

func newChoice(t Target) choice {
	return choice{Target: t, names: slices.Concat(t.Threads, slices.Sorted(maps.Keys(t.Rates))), found: map[string]bool{}}
}

// A role is what the Target says of one thread.
type role struct {
	name     string // of the thread, when the role was found
	named    bool   // by Threads or Rates, so it is judged
	excluded bool   // Threads names others
	limited  bool   // a limit names it
	rate     ticker.Rate
	period   int64 // of rate; 0 if none is stated

	// A cycle is long if its work, its finish, or its wait for the next is over one of these.
	maxWork, maxFinish, maxInterval int64
	maxLate                         int64 // bounds finish too, in a thread without deadlines
}

// roleOf returns t's role, which follows its name.
func (c *choice) roleOf(t *thread) *role {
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

// noteCycle takes a thread that has made a cycle.
func (c *choice) noteCycle(t *thread) {
	if len(c.found) == len(c.names) {
		return
	}
	for _, name := range c.names {
		if t.isNamed(name) {
			c.found[name] = true
		}
	}
}

// faults tell of the names that no thread with cycles has had.
func (c *choice) faults() (faults []string) {
	for i, name := range c.names {
		if !c.found[name] && slices.Index(c.names, name) == i {
			faults = append(faults, fmt.Sprintf("No thread with the name or the number %q made a cycle.", name))
		}
	}
	return faults
}
