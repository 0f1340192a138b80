package sample

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/wait"
)

const (
	// minLongGap is the shortest gap that becomes a sample, in ns, unless eight iterations of the loop take longer.
	minLongGap = 1000
	// A gap of alwaysLongGap ns or more becomes a sample however long an iteration takes. Such gaps are too few to fill the ring.
	alwaysLongGap = 1_000_000
	// maxLengths is the maximum number of distinct lengths by which short gaps are counted.
	maxLengths = 1<<15 - 1
	// The counter is compared with the monotonic clock every checkCounterEvery ns, and after any gap of checkAfterGap ns.
	checkCounterEvery = 1_000_000
	checkAfterGap     = 10_000
	// Between two checks, the counter and the clock may differ by counterTolerance ns plus 1/512 of the elapsed time. That allows for
	// NTP, which slews the clock by up to 1/2000.
	counterTolerance = 2_000
	// calibrationTime is how long the counter's rate is measured, in ns.
	calibrationTime = 20_000_000
	// scaleBits is the number of fractional bits in the fixed-point factors between ticks and nanoseconds.
	scaleBits = 24
)

// shortGaps counts gaps by their length in ticks. A count wraps after some 40 s, so read the counts more often than that.
type shortGaps [maxLengths + 1]uint32

// A GapMeter implements the polling method: it reads a counter in a tight loop, and records the gaps between its readings. Short
// gaps are only counted, by length. Each long gap becomes a Sample whose Late is the gap. The meter makes no system call and never
// sleeps.
//
// A tick is one unit of the counter. It is a nanosecond if Counter is false.
type GapMeter struct {
	Ring         *Ring
	BreakTrigger *BreakTrigger // may be nil
	ID           int           // the thread's id, which is passed to BreakTrigger.Check
	Counter      bool          // read the CPU's counter instead of the vDSO's clock

	toNanos, toTicks int64 // fixed-point factors that convert ticks to ns and back; see scale
	threshold        int64 // a gap of this many ticks or more is long
	lengths          int64 // how many elements of counts are in use
	copy             gapCopy

	checked        clockPair // the latest joint reading of the counter and the clock
	last           int64     // the latest reading of the counter, in ticks
	sample         Sample    // the latest gap
	begin, end     int64     // the window: the span of time to measure
	publishedUntil int64     // a copy of sample.Start for other goroutines
	seq            uint32    // the seqlock's counter for publishedUntil; see publish
	gate           wait.Gate // blocks Run until Start or Stop
	state          uint32    // one of the constants below
	returned       uint32    // 1 once Run has returned

	counts   shortGaps // the short gaps within the window
	warmUp   shortGaps // the short gaps before begin, which are never reported
	reported shortGaps // the values of counts at the last call of ShortGaps
}

// The states of a GapMeter.
const (
	meterWaiting uint32 = iota
	meterPolling
	meterStopped
	meterJumped // the counter disagreed with the clock
)

// A clockPair is one moment on both the counter and the clock.
type clockPair struct {
	ticks, nanos int64
	uncertainty  int64 // in ticks: how far apart the two readings may be
}

// Calibrate measures the counter's rate, which takes 20 ms. Call it on the thread that will Run, before the methods below.
func (m *GapMeter) Calibrate() {
	m.toNanos = 1 << scaleBits
	m.toTicks = 1 << scaleBits
	if m.Counter {
		from := m.bestClockPair()
		for nosplit.Now() < from.nanos+calibrationTime {
		}
		to := m.bestClockPair()
		nanosPerTick := float64(to.nanos-from.nanos) / float64(max(to.ticks-from.ticks, 1))
		m.toNanos = int64(math.Round(nanosPerTick * (1 << scaleBits)))
		m.toTicks = int64(math.Round((1 << scaleBits) / nanosPerTick))
	}
	reading := m.bestClockPair().uncertainty / 2
	m.threshold = min(m.longGapThreshold(reading), maxLengths)
	m.lengths = m.threshold
	if m.copy.to != nil {
		m.calibrateCopy(reading)
	}
	// Writing faults the pages in.
	clear(m.counts[:m.lengths+1])
	clear(m.warmUp[:m.threshold+1])
	clear(m.reported[:m.lengths])
}

// longGapThreshold returns the length, in ticks, of the shortest gap that counts as long. iteration is how many ticks one iteration
// of the loop takes.
func (m *GapMeter) longGapThreshold(iteration int64) int64 {
	longest := int64(alwaysLongGap)
	if m.BreakTrigger != nil { // the trigger sees only the long gaps
		longest = min(longest, m.BreakTrigger.Limit)
	}
	long := max(scale(minLongGap, m.toTicks), 8*iteration)
	return max(min(long, scale(longest, m.toTicks)), 2)
}

// bestClockPair reads the counter and the clock 100 times, and returns the pair with the smallest uncertainty.
func (m *GapMeter) bestClockPair() clockPair {
	best := clockPair{uncertainty: math.MaxInt64}
	for range 100 {
		m.readPair()
		if m.checked.uncertainty < best.uncertainty {
			best = m.checked
		}
	}
	return best
}

// scale returns v times the fixed-point factor. It splits v so that the intermediate products do not overflow.
//
//go:nosplit
//go:norace
func scale(v, factor int64) int64 { return v>>scaleBits*factor + v&(1<<scaleBits-1)*factor>>scaleBits }

// Run waits for Start, then polls until the window's end or until Stop. The thread leaves any real-time policy before Run returns.
//
//go:nosplit
//go:norace
func (m *GapMeter) Run() {
	nosplit.Enter()
	m.loop()
	nosplit.LeaveRealTime()
	nosplit.Exit()
	atomic.StoreUint32(&m.returned, 1)
}

// Start makes the meter measure the window from begin to end.
func (m *GapMeter) Start(begin, end int64) {
	m.begin = begin
	m.end = end
	atomic.CompareAndSwapUint32(&m.state, meterWaiting, meterPolling)
	m.gate.Open()
}

// Stop ends Run within a millisecond, plus the time of two copies if the meter copies memory.
func (m *GapMeter) Stop() {
	atomic.CompareAndSwapUint32(&m.state, meterWaiting, meterStopped)
	atomic.CompareAndSwapUint32(&m.state, meterPolling, meterStopped)
	m.gate.Open()
}

// Hertz returns the rate of the counter, as Calibrate measured it.
func (m *GapMeter) Hertz() int64 { return scale(1e9, m.toTicks) }

// Jumped reports whether the meter has stopped because its counter jumped or drifted.
func (m *GapMeter) Jumped() bool { return atomic.LoadUint32(&m.state) == meterJumped }

// Until returns the time up to which every gap has been recorded.
func (m *GapMeter) Until() int64 { return fetch(&m.seq, &m.publishedUntil) }

// ShortGaps calls visit for each length of short gap seen since the last call, with the length in ns and the number of such gaps.
// Afterwards the polling CPU must fetch the counts back into its cache, which takes some tens of nanoseconds.
func (m *GapMeter) ShortGaps(visit func(length, count int64)) {
	for i := range m.lengths {
		now := m.count(i)
		if now != m.reported[i] {
			ticks := (i+1)<<m.copy.shift - 1 // the longest gap that counts[i] covers
			visit((ticks*m.toNanos+1<<(scaleBits-1))>>scaleBits, int64(now-m.reported[i]))
			m.reported[i] = now
		}
	}
}

// count returns counts[i]. Only the polling thread writes that word, and always in one store.
//
//go:norace
//go:noinline
func (m *GapMeter) count(i int64) uint32 { return m.counts[i] }

// pollClock reads the clock until the time until, or until a gap is limit or longer. last is the previous reading. Shorter gaps are added
// to counts. After a long gap, before and now are the readings around the gap; otherwise both are the final reading.
//
//go:nosplit
//go:norace
func pollClock(counts *shortGaps, limit, last, until int64) (before, now int64) {
	for {
		now = nosplit.Now()
		if uint64(now-last) >= uint64(limit) {
			return last, now
		}
		counts[now-last]++
		last = now
		if now >= until {
			return now, now
		}
	}
}

// readPair reads the counter and the clock together, into m.checked.
//
//go:nosplit
//go:norace
func (m *GapMeter) readPair() {
	var before, after int64
	if m.Counter {
		before = readCounter()
		m.checked.nanos = nosplit.Now()
		after = readCounter()
	} else {
		before = nosplit.Now()
		m.checked.nanos = nosplit.Now()
		after = nosplit.Now()
	}
	m.checked.uncertainty = after - before
	m.checked.ticks = before + m.checked.uncertainty>>1
}

// counterAgrees reads the counter and the clock again, and reports whether the counter has kept pace with the clock.
//
//go:nosplit
//go:norace
func (m *GapMeter) counterAgrees() bool {
	ticks, nanos, uncertainty := m.checked.ticks, m.checked.nanos, m.checked.uncertainty
	m.readPair()
	if m.checked.uncertainty > m.threshold { // the reading was interrupted, which would make the next gaps' times imprecise
		m.readPair()
	}
	elapsed := m.checked.nanos - nanos
	difference := scale(m.checked.ticks-ticks, m.toNanos) - elapsed
	return max(difference, -difference) <= counterTolerance+elapsed>>9+scale(uncertainty+m.checked.uncertainty, m.toNanos)
}

// loop polls until m.end. No time goes unmeasured: the time spent between two polls is part of the next gap.
//
//go:nosplit
//go:norace
func (m *GapMeter) loop() {
	m.gate.Await()
	if m.end == 0 { // Stop was called before Start
		return
	}
	m.firstReading()
	for {
		final := atomic.LoadUint32(&m.state) != meterPolling
		if !m.poll(final) {
			atomic.StoreUint32(&m.state, meterJumped)
			return
		}
		if m.sample.Late > 0 {
			if m.BreakTrigger != nil {
				m.BreakTrigger.Check(&m.sample, m.ID)
			}
			m.Ring.Push(&m.sample)
		}
		publish(&m.seq, unsafe.Pointer(&m.publishedUntil), unsafe.Pointer(&m.sample.Start), unsafe.Sizeof(m.publishedUntil))
		if final || m.sample.Start >= m.end {
			return
		}
	}
}

// firstReading takes the reading from which the first gap counts.
//
//go:nosplit
//go:norace
func (m *GapMeter) firstReading() {
	if m.copy.fast {
		m.copy.run() // brings the buffers back into the cache
	}
	m.readPair()
	m.last = m.checked.ticks
	m.sample.Start = m.checked.nanos
	m.sample.Wake = None
	m.sample.Work = None
	if m.checked.nanos > m.begin { // the thread started late, so the first gap counts from begin
		m.last -= scale(m.checked.nanos-m.begin, m.toTicks)
	}
}

// poll reads until a long gap or the next check of the counter, and describes the last gap in m.sample. Late is 0 unless the gap was long
// and ended after m.begin. If final is set, poll takes only one more reading. It reports false if the counter has not kept pace with the
// clock.
//
//go:nosplit
//go:norace
func (m *GapMeter) poll(final bool) bool {
	s := &m.sample
	counts, bound := &m.warmUp, m.begin
	if s.Start >= m.begin {
		counts, bound = &m.counts, m.end
	}
	until := m.checked.ticks + scale(min(bound-m.checked.nanos, checkCounterEvery), m.toTicks)
	if final {
		until = m.last // one more reading ends the current gap
	}
	var before int64
	switch {
	case m.copy.to != nil && s.Start >= m.begin: // no copies before begin: one could span begin, and be counted only in part
		before, m.last = m.pollCopying(until)
	case m.Counter:
		before, m.last = pollCounter(counts, m.threshold, m.last, until)
	default:
		before, m.last = pollClock(counts, m.threshold, m.last, until)
	}
	gap := scale(m.last-before, m.toNanos)
	if gap < 0 || ((m.last >= until || gap >= checkAfterGap) && !m.counterAgrees()) {
		return false
	}
	s.Start = m.checked.nanos + scale(m.last-m.checked.ticks, m.toNanos)
	s.Late = max(min(gap, s.Start-m.begin), 0)
	s.Due = s.Start - s.Late
	return true
}
