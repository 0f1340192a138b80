package sample

import (
	"bytes"
	"testing"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/testing/testenv"
)

func copyingMeter(t *testing.T, counter bool, size int) *GapMeter {
	m := &GapMeter{Ring: NewRing(1 << 16), Counter: counter}
	free := testenv.Must(m.CopyBetweenReadings(size))
	t.Cleanup(func() { testenv.Check(t, free()) })
	return m
}

func TestEachGapHoldsAWholeCopy(t *testing.T) {
	const bytesPerNano = 2000 // no core is as fast
	for _, counter := range []bool{false, HasCounter} {
		for _, size := range []int{1, 4<<10 + 1, 1 << 20, 32 << 20} {
			m := copyingMeter(t, counter, size)
			m.Calibrate()
			copy(m.copy.from, bytes.Repeat([]byte{7}, size))
			window := runWindow(m)
			count := expectGapsToAddUp(t, m, window)
			if count*int64(size) > window*bytesPerNano {
				t.Errorf("counter %v: %d gaps are too many for each to hold a copy of %d bytes", counter, count, size)
			}
			// A meter that was kept from its CPU for the whole window has one gap, and had no time to copy.
			if count > 1 && bytes.Count(m.copy.to, []byte{7}) != size {
				t.Errorf("counter %v: not all of %d bytes were copied", counter, size)
			}
		}
	}
}

func TestTheTripwireSeesGapsThatWouldBeShort(t *testing.T) {
	plain := &GapMeter{Ring: NewRing(1 << 10)}
	for name, m := range map[string]*GapMeter{"plain": plain, "copying": copyingMeter(t, HasCounter, 1<<20)} {
		m.BreakTrigger = &BreakTrigger{Limit: 100}
		m.Calibrate()
		runWindow(m)
		m.ShortGaps(func(length, count int64) {
			if length > m.BreakTrigger.Limit {
				t.Errorf("%s: %d gaps of %d ns passed the tripwire by", name, count, length)
			}
		})
	}
}

func TestBuffersOutliveAThreadThatHasNotReturned(t *testing.T) {
	m := &GapMeter{Ring: NewRing(1 << 10)}
	free := testenv.Must(m.CopyBetweenReadings(1 << 10))
	m.Calibrate()
	m.copy.from[0] = 7
	m.Start(nosplit.Now(), nosplit.Now()+1e6)
	testenv.Check(t, free())
	m.Run()
	if m.copy.to[0] != 7 {
		t.Error("nothing was copied")
	}
	testenv.Check(t, free())
}
