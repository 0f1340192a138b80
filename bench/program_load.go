package main

import (
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"
)

// A programLoad is the work that the rest of a program does while a contender runs in the same process.
type programLoad struct {
	name  string
	start func() error // starts the load, which runs until the process ends
}

var (
	idle             = programLoad{"idle", func() error { return nil }}
	steadyAllocation = programLoad{"allocating 50 MB/s", spawn(1, func() { allocate(50e6) })}
	twoBusy          = programLoad{"two CPU-bound goroutines", spawn(2, compute)}
	allBusy          = programLoad{"eight CPU-bound goroutines", spawn(8, compute)}
	churn            = programLoad{"three goroutines allocating flat out", spawn(3, func() { allocate(0) })}

	highGOGCChurn = programLoad{churn.name + ", GOGC=2000", func() error {
		debug.SetGCPercent(2000)
		return churn.start()
	}}
	bigHeap = programLoad{churn.name + ", 1 GB live", func() error {
		growHeap(1 << 30)
		return churn.start()
	}}
)

// spawn returns a function that starts n goroutines, each of which runs f.
func spawn(n int, f func()) func() error {
	return func() error {
		for range n {
			go f()
		}
		return nil
	}
}

// A node is 256 bytes of live heap, which every collection has to visit.
type node struct {
	next *node
	_    [248]byte
}

var liveHeap [1 << 10]*node

// growHeap adds the given number of bytes to liveHeap.
func growHeap(bytes int) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // there is no garbage to find yet
	for i := range bytes / int(unsafe.Sizeof(node{})) {
		list := &liveHeap[i%len(liveHeap)]
		*list = &node{next: *list}
	}
}

// sink receives the results of busy loops, so that the compiler keeps their work.
var sink atomic.Uint64

// compute keeps a CPU busy for ever, without allocating.
func compute() {
	x := uint64(1)
	for {
		for range 1 << 16 {
			x = x*6364136223846793005 + 1 // a step of a linear congruential generator
		}
		sink.Store(x)
	}
}

// garbageSize is the size in bytes of each object that allocate makes.
const garbageSize = 1 << 10

// allocate makes rate bytes of garbage a second, or as much as it can if rate is 0. It keeps only a megabyte alive, so that collections
// are as frequent as possible.
func allocate(rate int64) {
	live := make([][]byte, 1<<10)
	begin := time.Now()
	for n := int64(0); ; n++ {
		live[n%int64(len(live))] = make([]byte, garbageSize)
		if rate > 0 && n%64 == 0 {
			due := time.Duration(float64(n*garbageSize) / float64(rate) * float64(time.Second))
			time.Sleep(due - time.Since(begin))
		}
	}
}

// during returns a function that starts the load and then runs measure. If the load is a network service, the function adds the
// figure "round trips", which is per second.
func (load programLoad) during(measure func(time.Duration) (figures, error)) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		if err := load.start(); err != nil {
			return nil, err
		}
		time.Sleep(100 * time.Millisecond) // let the goroutines start
		before := served.Load()
		begin := time.Now()
		f, err := measure(d)
		if err != nil {
			return nil, err
		}
		if before > 0 {
			f["round trips"] = math.Round(float64(served.Load()-before) / time.Since(begin).Seconds())
		}
		return f, serviceFailure()
	}
}
