package wait

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/takt/takt/internal/nosplit"
)

func newTimer() *Timer {
	t := new(Timer)
	t.Init(nil)
	return t
}

func checkNothingIsLeft(t *testing.T) {
	t.Helper()
	activeTimers.mu.Lock()
	defer activeTimers.mu.Unlock()
	if activeTimers.count != 0 || len(activeTimers.batches) != 0 || len(activeTimers.alarms.heap) != 0 {
		t.Errorf("%d timers, %d batches and %d alarms are left",
			activeTimers.count, len(activeTimers.batches), len(activeTimers.alarms.heap))
	}
}

func TestManyTimersShareBatchesAndAlarms(t *testing.T) {
	activeTimers.mu.Lock()
	activeTimers.justFired = 0 // of other tests
	activeTimers.mu.Unlock()
	now := nosplit.Now()
	const ms = int64(time.Millisecond)
	start := (now/ms + 1e6) * ms
	var all []*Timer
	for i := range int64(1000) {
		slack := time.Hour
		if i == 500 {
			slack = 300 * time.Microsecond
		}
		timer := newTimer()
		timer.Set(now, start+i%2*ms+i, slack)
		all = append(all, timer)
	}
	b := activeTimers.batches[span{start, ms}]
	if len(activeTimers.alarms.heap) != batchThreshold+3 || len(b.members) != (1000-batchThreshold)/2-1 || b.due != start+998 {
		t.Errorf("%d alarms; a batch of %d is due at %d", len(activeTimers.alarms.heap), len(b.members), b.due)
	}
	if activeTimers.batches[span{start, ms / 4}] == nil {
		t.Error("the timer with little slack has no batch of its own")
	}
	for _, i := range rand.New(rand.NewPCG(1, 28)).Perm(len(all)) {
		all[i].Stop()
	}
	checkNothingIsLeft(t)
}

// A wait that is lost, or a Wake, would hang the test.
func TestNoTimerOrWakeIsLost(t *testing.T) {
	var group sync.WaitGroup
	for seed := range uint64(4 * batchThreshold) {
		group.Go(func() {
			r := rand.New(rand.NewPCG(seed, 28))
			timer := newTimer()
			for range 50 {
				due := nosplit.Now() + r.Int64N(2e6)
				if r.IntN(2) == 0 {
					due += int64(time.Hour)
					go timer.Wake()
				}
				for now := nosplit.Now(); now < due && !timer.Woken(); now = nosplit.Now() {
					<-timer.Set(now, due, time.Duration(r.Int64N(2e6)))
					timer.Clear()
				}
			}
		})
	}
	group.Wait()
	checkNothingIsLeft(t)
}
