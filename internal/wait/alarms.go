package wait

import (
	"container/heap"
	"time"

	"github.com/takt/takt/internal/grid"
)

// An alarm makes a Go timer fire on time in an idle program, by waking the runtime's network poller when the timer is due. The alarm
// wakes no goroutine itself: the runtime, once awake, finds that the Go timer is due.
type alarm struct {
	at       time.Duration // when the alarm expires, as the time since processStart
	position int           // the alarm's index in the heap, plus 1; 0 if the alarm is not set
}

var processStart = time.Now()

// An alarmSet holds the alarms that are set. They share one timerfd, which is armed for the earliest.
type alarmSet struct {
	heap  alarmHeap
	armed time.Duration // when the timerfd expires, as the time since processStart
}

// set makes a expire d from now, whether or not a is set already. The caller must set the Go timer first, so that the alarm is not
// earlier than the timer.
func (s *alarmSet) set(a *alarm, d time.Duration) {
	now := time.Since(processStart)
	a.at = time.Duration(grid.Add(int64(now), int64(d)))
	if a.position == 0 {
		heap.Push(&s.heap, a)
	} else {
		heap.Fix(&s.heap, a.position-1)
	}
	s.armNext(now)
}

// clear removes a, and arms the timerfd for the next alarm. Nothing rearms the timerfd when it expires, so the caller must clear every
// alarm, even one that has expired.
func (s *alarmSet) clear(a *alarm) {
	if a.position != 0 {
		heap.Remove(&s.heap, a.position-1)
	}
	if len(s.heap) > 0 {
		s.armNext(time.Since(processStart))
	}
}

// armNext drops the alarms that have expired at now, and arms the timerfd for the earliest of the others.
func (s *alarmSet) armNext(now time.Duration) {
	for len(s.heap) > 0 && s.heap[0].at <= now {
		heap.Pop(&s.heap)
	}
	if len(s.heap) > 0 && s.heap[0].at != s.armed {
		s.armed = s.heap[0].at
		armPollerTimer(s.armed - now)
	}
}

// An alarmHeap has the earliest alarm first. Its methods are for package heap.
type alarmHeap []*alarm

func (h alarmHeap) Len() int           { return len(h) }
func (h alarmHeap) Less(i, j int) bool { return h[i].at < h[j].at }

func (h alarmHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position = i + 1
	h[j].position = j + 1
}

func (h *alarmHeap) Push(x any) {
	a, _ := x.(*alarm)
	*h = append(*h, a)
	a.position = len(*h)
}

func (h *alarmHeap) Pop() any {
	last := len(*h) - 1
	(*h)[last].position = 0
	(*h)[last] = nil
	*h = (*h)[:last]
	return nil
}
