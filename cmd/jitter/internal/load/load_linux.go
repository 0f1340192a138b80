package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A Load is a set of running loads. A nil *Load is an empty set.
type Load struct {
	children   []*child
	monitoring sync.WaitGroup
	stopping   chan struct{} // closed by Stop

	disturbed func(note string) // the callback given to Monitor
}

// Start starts the loads on cpus, or on the inherited CPUs if cpus is empty, and returns once they are running.
// ctx bounds only the start. Start arranges for died to be called whenever a load ends.
func Start(ctx context.Context, loads []string, cpus rt.CPUSet, died func()) (*Load, error) {
	l := &Load{stopping: make(chan struct{})}
	for _, name := range loads {
		c, err := startChild(ctx, name, cpus, died)
		if err != nil {
			return nil, errors.Join(err, l.Stop())
		}
		l.children = append(l.children, c)
	}
	return l, nil
}

// Monitor checks the loads from now until [Load.Stop], which checks them a last time. If a load ends, or is stopped, frozen,
// starved or moved, Monitor calls disturbed once for that load, with a sentence that describes the problem. The calls never
// overlap, and none comes after Stop has returned.
func (l *Load) Monitor(disturbed func(note string)) {
	if l == nil {
		return
	}
	l.disturbed = disturbed
	l.monitoring.Go(func() {
		for last := false; !last; {
			select {
			case <-time.After(l.checkInterval()):
			case <-l.stopping:
				last = true
			}
			for _, c := range l.children {
				l.report(c, c.check())
			}
		}
	})
}

func (l *Load) report(c *child, fault string) {
	if fault != "" && !c.reported && l.disturbed != nil {
		c.reported = true
		l.disturbed(fmt.Sprintf("The load %q %s.", c.name, fault))
	}
}

// checkInterval returns the time between checks. It grows with the number of threads, so that checking uses little CPU time.
func (l *Load) checkInterval() time.Duration {
	const (
		minInterval = 100 * time.Millisecond
		perThread   = 2 * time.Millisecond // a check costs some tens of µs for each thread
	)
	threads := 0
	for _, c := range l.children {
		threads += len(c.monitor.threads)
	}
	return max(minInterval, time.Duration(threads)*perThread)
}

// CPUs returns the CPUs in the affinity masks of the loads' working threads.
func (l *Load) CPUs() (cpus rt.CPUSet) {
	if l == nil {
		return nil
	}
	for _, c := range l.children {
		cpus = union(cpus, c.monitor.cpus())
	}
	online := machine.Host.CPUList("online")
	if len(online) > 0 { // a thread's mask may name CPUs that are offline
		cpus = machine.Common(cpus, online)
	}
	return cpus
}

// Stop ends the loads and all their processes, in a few seconds at most, whatever state they are in.
// It returns the error of each load that had ended early. Call it once.
func (l *Load) Stop() error {
	if l == nil {
		return nil
	}
	close(l.stopping)
	l.monitoring.Wait()
	errs := make([]error, len(l.children))
	var stops sync.WaitGroup
	for i, c := range l.children {
		stops.Go(func() { errs[i] = c.stop() })
	}
	stops.Wait()
	for i, c := range l.children {
		if errs[i] != nil {
			l.report(c, c.earlyEnd())
		}
		l.report(c, c.monitor.checkInactive())
	}
	return errors.Join(errs...)
}

func union(a, b rt.CPUSet) rt.CPUSet { return slices.Concat(a, b).Without(nil) }
