// Package jobs lets package isolate tell a jitter.Recorder that a job is running, without a public name in either.
// A job that hangs in its first call sends no record, so the Recorder could not know of it otherwise.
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

// Begin lists the job name as running until end is called. It does nothing unless recorder embeds Running.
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
