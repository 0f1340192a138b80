package watch

import (
	"testing"

	"github.com/takt/takt/internal/result"
)

// spikesOver returns how many of the spikes of r's first thread are over length, in ns.
func spikesOver(r *result.Result, length int64) (count int) {
	for _, s := range r.Threads[0].Spikes {
		if int64(s.Latency) > length {
			count++
		}
	}
	return count
}

func TestCatchingUpAfterAStallIsNoFurtherSpike(t *testing.T) {
	for stalls, secondStall := range map[int]int64{1: 0, 2: 40 * ms} {
		r := watchAlone(t, func(thread *task) int64 {
			now := thread.sleeps(thread.loops(1, 10)+90*us, 11*ms, 50*ms)
			for i := int64(12); i <= 200; i++ {
				work := 300 * us
				if i == 30 {
					work += secondStall
				}
				now = thread.sleeps(now+work, i*ms, 10*us)
			}
			return now + us
		})
		got := spikesOver(r, ms)
		if got != stalls {
			t.Errorf("%d stalls made %d spikes", stalls, got)
		}
	}
}

func TestWithoutLimitsOrAGridWorkBeyondTheMeanIntervalIsASpike(t *testing.T) {
	for work, want := range map[int64]int{3 * ms: 0, 20 * ms: 1} {
		r := watchAlone(t, func(thread *task) int64 {
			thread.relative = true
			var now int64
			for i := range int64(100) {
				if i == 50 {
					now += work
				}
				now = thread.sleeps(now+100*us, now+5*ms+i*us, 10*us)
			}
			return now + us
		})
		got := spikesOver(r, ms)
		if got != want {
			t.Errorf("a cycle with %d ns of work made %d spikes", work, got)
		}
	}
}
