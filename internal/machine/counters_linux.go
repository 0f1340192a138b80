package machine

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/grid"
)

// Counters are the hardware performance counters of one thread: CPU cycles, instructions and cache misses, in user mode only.
type Counters struct{ fds [3]int }

// OpenCounters opens counters on the calling thread, and starts them if running is true. It returns nil if the machine has none, or the
// kernel refuses them.
func OpenCounters(running bool) *Counters {
	return openCounters(running, unix.PERF_TYPE_HARDWARE, [3]uint64{
		unix.PERF_COUNT_HW_CPU_CYCLES,
		unix.PERF_COUNT_HW_INSTRUCTIONS,
		unix.PERF_COUNT_HW_CACHE_MISSES,
	})
}

func openCounters(running bool, kind uint32, events [3]uint64) *Counters {
	c := new(Counters)
	for i, event := range events {
		attr := unix.PerfEventAttr{
			Type:        kind,
			Config:      event,
			Size:        uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
			Bits:        unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
			Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
		}
		if !running {
			attr.Bits |= unix.PerfBitDisabled
		}
		c.fds[i], _ = unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	}
	if c.fds == [3]int{-1, -1, -1} {
		return nil
	}
	return c
}

// Close closes the counters, and returns the counts of cycles, instructions and cache misses, in that order. The counts are scaled
// up if the kernel multiplexed the counters. A count that is unavailable is -1. If c is nil, every count is -1.
func (c *Counters) Close() [3]int64 {
	counts := [3]int64{-1, -1, -1}
	if c == nil {
		return counts
	}
	for i, fd := range c.fds {
		var b [24]byte
		n, _ := unix.Read(fd, b[:])
		count := int64(binary.NativeEndian.Uint64(b[0:]))
		timeEnabled := int64(binary.NativeEndian.Uint64(b[8:]))
		timeRunning := int64(binary.NativeEndian.Uint64(b[16:]))
		// Some hypervisors offer counters that never move, so a zero is valid only if the cycle count is above zero.
		if n == len(b) && timeRunning > 0 && (count > 0 || counts[0] > 0) {
			counts[i], _ = grid.MulDiv(count, timeEnabled, timeRunning)
		}
		_ = unix.Close(fd)
	}
	return counts
}
