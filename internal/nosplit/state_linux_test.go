//go:build !race

package nosplit_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/testing/worldstop"
)

// A counter counts in syscall state, without pause, until it is told to stop.
type counter struct{ count, stop uint32 }

//go:nosplit
//go:norace
func (c *counter) run(handOver bool) {
	if handOver {
		nosplit.HandOver()
	} else {
		nosplit.Enter()
	}
	for atomic.LoadUint32(&c.stop) == 0 {
		atomic.StoreUint32(&c.count, c.count+1)
	}
	nosplit.Exit()
}

func TestTheRuntimeLetsSyscallStateGoOnWhileTheWorldIsStopped(t *testing.T) {
	for name, handOver := range map[string]bool{"Enter": false, "HandOver": true} {
		t.Run(name, func(t *testing.T) {
			var c counter
			var running sync.WaitGroup
			running.Go(func() { c.run(handOver) })
			worldstop.ExpectProgress(t, &c.count)
			atomic.StoreUint32(&c.stop, 1)
			running.Wait()
		})
	}
}
