package isolate

import (
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
)

// ends returns the two sides of one shared memory.
func ends[T any](capacity int) (parent, child endpoints[T, T]) {
	l := testenv.Must(newLayout[T, T](Config{Capacity: capacity}))
	m := newLocalMemory(l.Size)
	return newEndpoints[T, T](m, l), newEndpoints[T, T](m, l)
}

func TestARingIsAQueueAndASlotIsAVariable(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		capacity := rapid.IntRange(1, 5).Draw(t, "capacity")
		parent, child := ends[int](capacity)
		var queue []int
		newest := 0
		for i, write := range rapid.SliceOf(rapid.Bool()).Draw(t, "writes") {
			v := i + 1
			if write {
				newest = v
				child.outSlot.set(&v)
				room := len(queue) < capacity
				if child.out.push(&v) != room {
					t.Fatalf("push with %d queued", len(queue))
				}
				if room {
					queue = append(queue, v)
				}
				continue
			}
			if got, ok := parent.outSlot.get(); got != newest || ok != (newest > 0) {
				t.Fatalf("the slot holds %d, %v; want %d", got, ok, newest)
			}
			ok := parent.out.pop(&v)
			if ok != (len(queue) > 0) || (ok && v != queue[0]) {
				t.Fatalf("popped %d, %v from %v", v, ok, queue)
			}
			if ok {
				queue = queue[1:]
			}
		}
	})
}

func TestNobodySeesHalfAValue(t *testing.T) {
	type wide [32]int
	const count = 20_000
	parent, child := ends[wide](7)
	go func() {
		var v wide
		for n := 1; n <= count; n++ {
			for i := range v {
				v[i] = n
			}
			child.outSlot.set(&v)
			for !child.out.push(&v) {
				runtime.Gosched()
			}
		}
	}()
	for n := 1; n <= count; n++ {
		var v wide
		for !parent.out.pop(&v) {
			runtime.Gosched()
		}
		latest, _ := parent.outSlot.get()
		if v[0] != n || v[31] != n || latest[0] < n || latest[0] != latest[31] {
			t.Fatalf("value %d is %v, and the latest %v", n, v, latest)
		}
	}
}
