package send

import (
	"math"
	"testing"
)

func TestSlotRingKeepsOrderWhenItsCountsWrap(t *testing.T) {
	b := newSlotRing(3)
	b.puts, b.takes = math.MaxUint32-4, math.MaxUint32-4
	for first := uint32(0); first < 12; first += 3 {
		for i := range uint32(3) {
			b.put(first + i)
		}
		for i := range uint32(3) {
			waiting := b.len()
			got := b.take()
			if got != first+i || waiting != 3-i {
				t.Fatalf("took %d of %d, want %d of %d", got, waiting, first+i, 3-i)
			}
		}
	}
}
