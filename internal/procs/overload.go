package procs

import (
	"runtime/metrics"
	"time"
)

const (
	// lookEvery is how often a program with spare Ps is checked for overload.
	lookEvery = 100 * time.Millisecond
	// manyCollections between two looks are 20 a second.
	manyCollections = 2
	// calmLooks (2 s) without an overload bring the spare Ps back.
	calmLooks = 20
)

// An overload tells when spare Ps do harm: the program has goroutines ready for all of them, and collects often.
// Then none is free, and each collection waits for all their threads to get a turn on the remaining CPUs.
type overload struct {
	collections uint64 // at the last look
	looksLeft   int    // until it counts as over
}

func (o *overload) active() bool { return o.looksLeft > 0 }

// note takes one look: the collections so far, and the goroutines that run or wait for a P.
func (o *overload) note(collections, ready uint64) {
	if collections-o.collections >= manyCollections && ready > sparePs {
		o.looksLeft = calmLooks
	} else if o.active() {
		o.looksLeft--
	}
	o.collections = collections
}

// watchOverload settles whenever an overload begins or ends, until stop is closed.
func watchOverload(stop <-chan struct{}) {
	samples := []metrics.Sample{
		{Name: "/gc/cycles/total:gc-cycles"},
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	metrics.Read(samples)
	load := overload{collections: samples[0].Value.Uint64()}
	looks := time.NewTicker(lookEvery)
	defer looks.Stop()
	for {
		select {
		case <-stop:
			return
		case <-looks.C:
		}
		metrics.Read(samples)
		was := load.active()
		load.note(samples[0].Value.Uint64(), samples[1].Value.Uint64()+samples[2].Value.Uint64())
		if load.active() != was {
			setOverloaded(load.active(), stop)
		}
	}
}

// setOverloaded does nothing for a watcher that has been stopped.
func setOverloaded(overloaded bool, stop <-chan struct{}) {
	state.Lock()
	defer state.Unlock()
	if stop == state.stopWatching {
		state.overloaded = overloaded
		settle()
	}
}
