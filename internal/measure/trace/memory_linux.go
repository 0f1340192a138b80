package trace

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Sizes of rings, in bytes.
const (
	defaultRingSize = 512 << 10 // what perf_event_mlock_kb grants for each CPU by default
	minRingSize     = 64 << 10  // four times guardSize
	maxRingSize     = 1 << 20   // some 10,000 task switches
)

// feedRingSize returns the size of each ring of a feed, for the number of CPUs cpus. Together the rings stay within budget, unless there
// are very many CPUs. The largest ring holds 0.2 s of events at 100,000 timed waits per second.
func feedRingSize(cpus int) int {
	const maxSize, budget = 16 << 20, 64 << 20
	size := maxSize
	for size > maxRingSize && size*cpus > budget {
		size /= 2
	}
	return size
}

// wakeRingSize returns the size in bytes of each of Recorder.wakeRings, which record wake-ups of threads on other CPUs. Only signals
// and locks cause such wake-ups, so a small ring is enough, unless timers fire on other CPUs or the filter also matches other tasks.
func (f filters) wakeRingSize() int {
	if f.RemoteTimers || !f.sameTIDs {
		return defaultRingSize
	}
	return minRingSize
}

// mapRings maps size bytes for each measured CPU's ring, and wakeSize for each wake ring. It halves size until the memory can be locked.
func (r *Recorder) mapRings(size, wakeSize int) error {
	minSize := max(minRingSize, os.Getpagesize())
	for {
		err := errors.Join(mapEach(r.rings, size), mapEach(r.wakeRings, max(min(wakeSize, size), minSize)))
		if err == nil {
			break
		}
		if errUnmap := r.unmapRings(); errUnmap != nil || size/2 < minSize {
			return fmt.Errorf("no memory can be locked for the trace (raise ulimit -l): %w", errors.Join(err, errUnmap))
		}
		size /= 2
	}
	if size < defaultRingSize {
		r.noteMissing("The trace holds %d kB for each CPU, not %d kB, because little memory can be locked; raise ulimit -l.",
			size>>10, defaultRingSize>>10)
	}
	return nil
}

// mapEach maps a perf buffer of size bytes for each of rings.
func mapEach(rings []*ring, size int) error {
	page := os.Getpagesize()
	for _, g := range rings {
		// A read-only mapping puts the ring in overwrite mode: the kernel replaces the oldest records when it is full.
		memory, err := unix.Mmap(g.fd, 0, page+size, unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		g.memory = memory
		control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
		g.head = widenHead(func() uint64 { return atomic.LoadUint64(&control.Data_head) })
		g.words = unsafe.Slice((*uint64)(unsafe.Pointer(&memory[page])), size/wordSize)
	}
	return nil
}

func (r *Recorder) unmapRings() (err error) {
	for _, g := range slices.Concat(r.rings, r.wakeRings) {
		if g.memory != nil {
			err = errors.Join(err, unix.Munmap(g.memory))
			g.memory = nil
		}
	}
	return err
}
