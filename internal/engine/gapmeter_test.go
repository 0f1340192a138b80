package engine

import "testing"

func runMeter(counter bool, spoil func(*GapMeter)) (m *GapMeter, window int64) {
	m = &GapMeter{Ring: NewRing(1 << 16), Counter: counter}
	m.Calibrate()
	spoil(m)
	const length = 50e6
	begin := nanotime() + 1e6
	m.Start(begin, begin+length)
	m.Run()
	return m, length
}

func TestGapsAddUpToTheWindow(t *testing.T) {
	for _, counter := range []bool{false, HasCounter} {
		m, window := runMeter(counter, func(*GapMeter) {})
		var sum, count, last int64
		m.ShortGaps(func(length, n int64) {
			sum += length * n
			count += n
		})
		m.Ring.Drain(func(s *Sample) {
			sum += s.Late
			last = s.Late
		})
		// Each length is rounded to a nanosecond, and the last gap may reach past the end.
		slack := count/2 + window/100
		if m.Jumped() || sum < window-slack || sum > window+slack+last {
			t.Errorf("counter %v: %d gaps add up to %d ns; jumped: %v", counter, count, sum, m.Jumped())
		}
	}
}

func TestADriftingCounterStopsTheMeter(t *testing.T) {
	m, _ := runMeter(HasCounter, func(m *GapMeter) { m.toNanos += m.toNanos / 50 })
	if !m.Jumped() {
		t.Error("a counter that is 2% fast went unnoticed")
	}
}
