package sample

import (
	"errors"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/takt/takt/internal/nosplit"
)

// A gapCopy holds the buffers that a [GapMeter] copies between two readings of its counter, so that each gap includes a memory
// copy. The zero value means that nothing is copied.
type gapCopy struct {
	from, to  []byte
	fast      bool  // a copy takes less than alwaysLongGap
	threshold int64 // a gap that includes a copy is long from this many ticks on
	shift     uint  // short gaps are counted in steps of 1<<shift ticks
}

// CopyBetweenReadings makes the meter copy size bytes in each gap. Call it before Calibrate: Calibrate faults the pages in, which
// places them near the polling CPU. The returned function frees the buffers. Call it once no CPU is measured, since unmapping
// interrupts the CPUs.
func (m *GapMeter) CopyBetweenReadings(size int) (free func() error, err error) {
	from, err := mapMemory(size)
	if err != nil {
		return nil, err
	}
	to, err := mapMemory(size)
	if err != nil {
		return nil, errors.Join(err, unmapMemory(from))
	}
	m.copy = gapCopy{from: from, to: to}
	return func() error {
		if m.end != 0 && atomic.LoadUint32(&m.returned) == 0 {
			return nil // the polling thread is stuck, and may still use the buffers
		}
		return errors.Join(unmapMemory(from), unmapMemory(to))
	}, nil
}

// calibrateCopy faults the pages in, and sets the threshold so that a gap with only a copy and a reading in it is short. reading is how
// many ticks a reading takes.
func (m *GapMeter) calibrateCopy(reading int64) {
	c := &m.copy
	// A page that was never written maps to the kernel's shared zero page, which is always in the cache.
	clear(c.from)
	clear(c.to)
	took := c.minTime()
	c.fast = took < alwaysLongGap
	long := m.longGapThreshold(reading + scale(took, m.toTicks))
	for long>>c.shift > maxLengths {
		c.shift++
	}
	m.lengths = long >> c.shift
	c.threshold = m.lengths << c.shift
}

// minTime times up to 100 copies, and returns the shortest time in ns.
func (c *gapCopy) minTime() (shortest int64) {
	shortest = math.MaxInt64
	stopAt := nosplit.Now() + calibrationTime
	for range 100 {
		begin := nosplit.Now()
		c.run()
		end := nosplit.Now()
		shortest = min(shortest, end-begin)
		if end > stopAt {
			break
		}
	}
	return shortest
}

// run copies once.
//
//go:nosplit
//go:norace
func (c *gapCopy) run() {
	nosplit.Copy(unsafe.Pointer(unsafe.SliceData(c.to)), unsafe.Pointer(unsafe.SliceData(c.from)), uintptr(len(c.to)))
}

// pollCopying is like pollClock, but copies the buffers before each reading. It starts from m.last, and counts short gaps in
// m.counts. until and the results are in ticks.
//
//go:nosplit
//go:norace
func (m *GapMeter) pollCopying(until int64) (before, now int64) {
	for last := m.last; ; last = now {
		m.copy.run()
		if m.Counter {
			now = readCounter()
		} else {
			now = nosplit.Now()
		}
		if uint64(now-last) >= uint64(m.copy.threshold) {
			return last, now
		}
		m.counts[(now-last)>>m.copy.shift]++
		if now >= until {
			return now, now
		}
	}
}
