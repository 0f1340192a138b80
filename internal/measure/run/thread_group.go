package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/method"
)

const (
	// The timeout for the last cycles is extended by workTimeoutFactor times the work of one cycle. That covers one cycle under way and one
	// overdue cycle, on a busy CPU.
	workTimeoutFactor = 8
	// returnTimeout is how long a thread may take to return once it has nothing left to do.
	returnTimeout = time.Second
)

// A threadGroup starts and stops the threads of a run. One goroutine uses it at a time.
type threadGroup struct {
	threads  []*method.Thread // the threads that have been launched
	returned []bool           // returned[i] says that threads[i] has returned
}

func (g *threadGroup) launch(t *method.Thread) error {
	if err := t.Launch(); err != nil {
		return err
	}
	g.threads = append(g.threads, t)
	g.returned = append(g.returned, false)
	return nil
}

// faulty reports whether some thread has failed, or no longer has the settings that it began with.
func (g *threadGroup) faulty() bool {
	return slices.ContainsFunc(g.threads, func(t *method.Thread) bool { return len(t.Faults()) > 0 })
}

// finish ends the sampling of a complete run. It lets the last cycles finish their work, since work that is cut short gives only a lower
// bound.
func (g *threadGroup) finish(ctx context.Context, p *Plan) (err error) {
	g.stop()
	switch {
	case p.Work == 0:
	case p.Duration == 0: // ctx has ended the run, and the caller is waiting
		err = g.await(nil, method.WorkTimeout)
	default:
		err = g.await(ctx.Done(), method.WorkTimeout+workTimeoutFactor*p.Work)
	}
	return errors.Join(err, g.abandonWork())
}

// abort stops the threads without letting their last cycles finish long work.
func (g *threadGroup) abort() error {
	g.stop()
	return g.abandonWork()
}

func (g *threadGroup) stop() {
	for _, t := range g.threads {
		t.Stop()
	}
}

// abandonWork cuts short the work of all threads, and waits up to returnTimeout for them to return.
func (g *threadGroup) abandonWork() error {
	for _, t := range g.threads {
		t.AbandonWork()
	}
	return g.await(nil, returnTimeout)
}

// await waits for the threads to return, until timeout has passed or giveUp is closed.
func (g *threadGroup) await(giveUp <-chan struct{}, timeout time.Duration) (err error) {
	// Counting ticks leaves out any time in which the whole process was stopped.
	const tick = 50 * time.Millisecond
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	expired := false
	for i, t := range g.threads {
		for !g.returned[i] && (!expired || len(t.Done()) > 0) {
			select {
			case errThread := <-t.Done():
				err = errors.Join(err, errThread)
				g.returned[i] = true
			case <-ticks.C:
				timeout -= tick
				expired = expired || timeout <= 0
			case <-giveUp:
				expired = true
			}
		}
	}
	return err
}

// freeStuck moves the threads that never returned to the other CPUs. A thread starved by a task of higher priority would otherwise
// never return, and could even keep the process from exiting.
func (g *threadGroup) freeStuck(root machine.Root) error {
	stuck := false
	for i, t := range g.threads {
		if !g.returned[i] && t.Pinned() {
			stuck = true
			machine.MoveThread(t.Settings().TID, root.CPUList("online").Without(t.Settings().CPUs))
		}
	}
	if !stuck {
		return nil
	}
	return g.await(nil, returnTimeout)
}
