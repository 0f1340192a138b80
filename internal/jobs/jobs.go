// Package jobs lets package isolate tell a jitter.Recorder that a job (a loop in a process of its own) is running, without adding to
// the public API of either package. A job that hangs in its first callback sends no record of a tick, so the Recorder could not know
// of the job otherwise.
package jobs

import (
	"slices"
	"sync"
)

// Running lists the jobs that have started and whose records have not all been delivered. A recorder embeds it.
type Running struct {
	mu    sync.Mutex
	names []string
}

func (r *Running) running() *Running { return r }

// Begin adds name to recorder's list of running jobs, and returns the function end, which removes name again. Begin does nothing unless
// recorder embeds [Running].
func Begin(recorder any, name string) (end func()) {
	embeds, ok := recorder.(interface{ running() *Running })
	if !ok {
		return func() {}
	}
	r := embeds.running()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names = append(r.names, name)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.Index(r.names, name)
		r.names = slices.Delete(r.names, i, i+1)
	}
}

// Names returns the names of the jobs that r lists.
func Names(r *Running) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.names)
}
