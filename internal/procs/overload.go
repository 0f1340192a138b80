package procs

import (
	"runtime/metrics"
	"slices"
	"time"
)

const (
	// lookEvery is how often a program with spare Ps is checked for overload. Its goroutines
	// become ready in waves, so most looks miss one.
	lookEvery = 25 * time.Millisecond
	// manyCollections within recentLooks (100 ms) are 20 a second.
	manyCollections = 2
	recentLooks     = 4
	// calmLooks (2 s) without an overload bring the spare Ps back.
	calmLooks = 80
)

// An overload tells when spare Ps do harm: the program has goroutines ready for all of them, and collects often.
// Then none is free, and each collection waits for all their threads to get a turn on the remaining CPUs.
type overload struct {
	collections []uint64 // at the recent looks, oldest first
	looksLeft   int      // until it counts as over
}

func (o *overload) active() bool { return o.looksLeft > 0 }

// note takes one look: the collections so far, and the goroutines that run or wait for a P.
func (o *overload) note(collections, ready uint64) {
	o.collections = append(o.collections, collections)
	recent := collections - o.collections[0]
	if len(o.collections) > recentLooks {
		o.collections = slices.Delete(o.collections, 0, 1)
	}
	if recent >= manyCollections && ready > sparePs {
		o.looksLeft = calmLooks
	} else if o.active() {
		o.looksLeft--
	}
}

// watchOverload settles whenever an overload begins or ends, until stop is closed.
func watchOverload(stop <-chan struct{}) {
	samples := []metrics.Sample{
		{Name: "/gc/cycles/total:gc-cycles"},
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	var load overload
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
