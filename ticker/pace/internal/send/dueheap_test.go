package send

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestDueHeapOrdersByTimeAndThenArrival(t *testing.T) {
	const slots = 16
	testenv.Property(t, func(t *rapid.T) {
		a := newDueHeap(slots)
		var want []heapEntry
		for _, slot := range rapid.SliceOf(rapid.Uint32Range(0, slots-1)).Draw(t, "slots") {
			i := slices.IndexFunc(want, func(e heapEntry) bool { return e.slot == slot })
			if i >= 0 {
				want = slices.Delete(want, i, i+1)
				a.remove(slot)
				a.remove(slot) // does nothing
				continue
			}
			at := rapid.Int64Range(0, 5).Draw(t, "at")
			want = append(want, heapEntry{at: at, slot: slot})
			a.add(slot, at)
		}
		slices.SortStableFunc(want, func(a, b heapEntry) int { return int(a.at - b.at) })
		for i, e := range want {
			several := i+1 < len(want) && want[i+1].at == e.at
			if a.entries[0].slot != e.slot || !a.dueBy(e.at) || a.dueBy(e.at-1) || a.severalDueBy(e.at) != several {
				t.Fatalf("the heap has %v, want %v", a.entries[:a.size], want[i:])
			}
			a.remove(e.slot)
		}
		if a.size != 0 {
			t.Fatalf("%d entries are left", a.size)
		}
	})
}
