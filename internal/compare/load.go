package compare

import (
	"runtime"
	"sync"

	"github.com/takt/takt/internal/saved"
	"github.com/takt/takt/jitter"
)

// Load summarises the named files, holding only a few in memory at a time.
func Load(names []string, unit jitter.Nanos, limits []jitter.Limit) []*Run {
	runs, next := make([]*Run, len(names)), make(chan int)
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4) {
		readers.Go(func() {
			for i := range next {
				if r, err := saved.Load(names[i], unit); err != nil {
					runs[i] = &Run{Name: names[i], Err: err}
				} else {
					runs[i] = Summarise(names[i], r, limits)
				}
			}
		})
	}
	for i := range names {
		next <- i
	}
	close(next)
	readers.Wait()
	return runs
}
