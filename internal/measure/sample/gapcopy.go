package sample

import (
	"errors"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/takt/takt/internal/nosplit"
)

// A gapCopy is the memory that a GapMeter copies between its readings. The zero value is no copy.
type gapCopy struct {
	from, to  []byte
	fast      bool  // a copy takes less than alwaysLongGap
	threshold int64 // a gap that includes a copy is long from this many ticks on
	shift     uint  // short gaps are counted in steps of 1<<shift ticks
}

// CopyBetweenReadings makes the meter copy size bytes in each gap. Call it before Calibrate: Calibrate faults the pages in, which places
// them near the polling CPU. Call free once no CPU is measured, since unmapping interrupts the CPUs.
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
			return nil // its thread is stuck, and may yet copy
		}
		return errors.Join(unmapMemory(from), unmapMemory(to))
	}, nil
}

// calibrateCopy faults the pages in, and sets the threshold so that a gap with only a copy and a reading in it is short. reading is how
// many ticks a reading takes.
func (m *GapMeter) calibrateCopy(reading int64) {
	c := &m.copy
	// A page that is only read would be the kernel's one page of zeros, which is always in the cache.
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

// minTime returns how long a copy takes at best, in ns.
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

// pollCopying is pollClock with a copy before each reading, on the meter's counter and into its counts.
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
