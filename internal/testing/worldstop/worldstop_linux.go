package worldstop

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
	"github.com/takt/takt/internal/testing/testenv"
)

// A worldStop holds the counters that show which goroutines run while the world is stopped.
type worldStop struct {
	progress *uint32         // counts the cycles of the loop under test
	ordinary uint32          // counts the cycles of an ordinary goroutine, which stops with the world
	pause    sysnum.Timespec // how long hold sleeps between two readings of the counters
}

// hold keeps a stop-the-world from finishing, so that the world stays stopped. It never gives up its P, because it has no preemption
// point and its thread blocks the preemption signal. hold sets *holding to 1 when it starts. It reports whether, within 3 s, the
// loop made 200 cycles while the ordinary goroutine made none.
//
//go:nosplit
func (s *worldStop) hold(holding *uint32) bool {
	atomic.StoreUint32(holding, 1)
	ordinary, from := atomic.LoadUint32(&s.ordinary), atomic.LoadUint32(s.progress)
	for until := nosplit.Now() + 3e9; nosplit.Now() < until; {
		_, _, _ = syscall.RawSyscall6(sysnum.ClockNanosleep, unix.CLOCK_MONOTONIC, 0, uintptr(unsafe.Pointer(&s.pause)), 0, 0, 0)
		now := atomic.LoadUint32(&s.ordinary)
		if now != ordinary {
			ordinary, from = now, atomic.LoadUint32(s.progress)
		} else if atomic.LoadUint32(s.progress)-from >= 200 {
			return true
		}
	}
	return false
}

// ExpectProgress stops the world, and fails the test unless the loop under test keeps incrementing *progress meanwhile.
func ExpectProgress(t *testing.T, progress *uint32) {
	t.Helper()
	// A collection that began now would wait for hold too, and keep ReadMemStats from ever stopping the world.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4)) // for the loop, hold, ReadMemStats and the ordinary goroutine
	s := &worldStop{progress: progress, pause: sysnum.Timespec{Nsec: 1e6}}
	var holding, finished uint32
	var others sync.WaitGroup
	others.Go(func() {
		for atomic.LoadUint32(&finished) == 0 {
			atomic.AddUint32(&s.ordinary, 1)
			time.Sleep(time.Millisecond)
		}
	})
	others.Go(func() {
		for atomic.LoadUint32(&holding) == 0 {
			runtime.Gosched()
		}
		runtime.ReadMemStats(new(runtime.MemStats))
	})
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var preemption, before unix.Sigset_t
	preemption.Val[0] = 1 << (unix.SIGURG - 1)
	testenv.Check(t, unix.PthreadSigmask(unix.SIG_BLOCK, &preemption, &before))
	progressed := s.hold(&holding)
	testenv.Check(t, unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
	atomic.StoreUint32(&finished, 1)
	others.Wait()
	if !progressed {
		t.Error("the loop stopped with the world: it is not in syscall state, or that no longer keeps a collection from stopping it")
	}
}
