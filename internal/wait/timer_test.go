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
	process.mu.Lock()
	defer process.mu.Unlock()
	if process.count != 0 || len(process.batches) != 0 || len(process.alarms.heap) != 0 {
		t.Errorf("%d timers, %d batches and %d alarms are left", process.count, len(process.batches), len(process.alarms.heap))
	}
}

func TestACrowdSharesBatchesAndAlarms(t *testing.T) {
	now := nosplit.Now()
	span := now/int64(BatchSpan) + 1e6
	var all []*Timer
	for i := range int64(1000) {
		timer := newTimer()
		timer.Set(now, (span+i%2)*int64(BatchSpan)+i, i != 500)
		all = append(all, timer)
	}
	b := process.batches[span]
	if len(process.alarms.heap) != fewTimers+3 || len(b.members) != (1000-fewTimers)/2-1 || b.due != span*int64(BatchSpan)+998 {
		t.Errorf("%d alarms; a batch of %d is due at %d", len(process.alarms.heap), len(b.members), b.due)
	}
	for _, i := range rand.New(rand.NewPCG(1, 28)).Perm(len(all)) {
		all[i].Stop()
	}
	checkNothingIsLeft(t)
}

// A wait that is lost, or a Wake, would hang the test.
func TestNoTimerOrWakeIsLost(t *testing.T) {
	var group sync.WaitGroup
	for seed := range uint64(4 * fewTimers) {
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
					<-timer.Set(now, due, true)
					timer.Clear()
				}
			}
		})
	}
	group.Wait()
	checkNothingIsLeft(t)
}
