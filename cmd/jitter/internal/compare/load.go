package compare

import (
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/jitter"
)

// mostReaders bounds how many whole results are in memory at once.
const mostReaders = 4

// Load summarises the named files, for a comparison with the given options.
func Load(names []string, unit jitter.Nanos, options Options) []*Run {
	// Only a pair shows its changes, and only a gate judges them.
	withParts := len(names) == 2 || options.Gated
	dir := commonDirectory(names)
	load := func(path string) *Run {
		name := strings.TrimPrefix(path, dir)
		r, err := importer.Load(path, unit)
		if err != nil {
			return &Run{Name: name, Err: err}
		}
		return summarise(name, r, options.Limits, withParts)
	}

	runs := make([]*Run, len(names))
	next := make(chan int)
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostReaders) {
		readers.Go(func() {
			for i := range next {
				runs[i] = load(names[i])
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
