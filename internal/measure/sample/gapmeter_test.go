package sample

import (
	"testing"

	"github.com/takt/takt/internal/nosplit"
)

// runWindow runs a calibrated meter, and returns for how long.
func runWindow(m *GapMeter) (window int64) {
	const length = 50e6
	begin := nosplit.Now() + 1e6
	m.Start(begin, begin+length)
	m.Run()
	return length
}

// expectGapsToAddUp checks that the gaps add up to window, and returns how many there were.
func expectGapsToAddUp(t *testing.T, m *GapMeter, window int64) (count int64) {
	t.Helper()
	var sum, last int64
	m.ShortGaps(func(length, n int64) {
		sum += length * n
		count += n
	})
	m.Ring.Drain(func(s *Sample) {
		sum += s.Late
		count++
		last = s.Late
	})
	// Each length is rounded to a nanosecond, and the last gap may reach past the end.
	slack := count/2 + window/100
	last = max(last, scale(m.copy.threshold, m.toNanos))
	if m.Jumped() || sum < window-slack || sum > window+slack+last {
		t.Errorf("counter %v, copy of %d: %d gaps add up to %d ns; jumped: %v", m.Counter, len(m.copy.to), count, sum, m.Jumped())
	}
	return count
}

func TestGapsAddUpToTheWindow(t *testing.T) {
	for _, counter := range []bool{false, HasCounter} {
		m := &GapMeter{Ring: NewRing(1 << 16), Counter: counter}
		m.Calibrate()
		expectGapsToAddUp(t, m, runWindow(m))
	}
}

func TestADriftingCounterStopsTheMeter(t *testing.T) {
	m := &GapMeter{Ring: NewRing(1 << 16), Counter: HasCounter}
	m.Calibrate()
	m.toNanos += m.toNanos / 50
	runWindow(m)
	if !m.Jumped() {
		t.Error("a counter that is 2% fast went unnoticed")
	}
}
