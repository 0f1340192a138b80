package compare

import (
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/jitter"
)

// Load summarises the named files, holding only a few in memory at a time.
func Load(names []string, unit jitter.Nanos, limits []jitter.Limit) []*Run {
	runs, next := make([]*Run, len(names)), make(chan int)
	dir := commonDirectory(names)
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4) {
		readers.Go(func() {
			for i := range next {
				if r, err := importer.Load(names[i], unit); err != nil {
					runs[i] = &Run{Name: names[i][len(dir):], Err: err}
				} else {
					runs[i] = Summarise(names[i][len(dir):], r, limits)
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

// commonDirectory returns the start that all the names share, up to a separator.
func commonDirectory(names []string) string {
	dir, _ := filepath.Split(names[0])
	for _, name := range names {
		for !strings.HasPrefix(name, dir) {
			dir, _ = filepath.Split(dir[:len(dir)-1])
		}
	}
	return dir
}
