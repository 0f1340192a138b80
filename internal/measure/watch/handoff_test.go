package watch

import (
	"testing"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

func TestWorkThatIsLeftToNewThreadsDoesNotPass(t *testing.T) {
	for name, c := range map[string]struct {
		target Target
		every  int64 // the loop starts a thread in one of this many cycles
		life   int64 // of the thread of cycle 40; the others end within the loop's own work
		want   result.Verdict
	}{
		"a thread for each cycle":         {Target{}, 1, 800 * us, result.Incomplete},
		"in every other cycle":            {Target{}, 2, 800 * us, result.Incomplete},
		"the loop is chosen by name":      {Target{Threads: []string{"loop"}}, 1, 800 * us, result.Pass},
		"they all end within the limit":   {Target{}, 1, 150 * us, result.Pass},
		"a job in the background, rarely": {Target{}, 20, 10 * ms, result.Pass},
	} {
		k := newKernel(t, c.target)
		loop := k.task(1, "loop")
		loop.runs(0)
		var woke int64
		for i := int64(1); i <= 110; i++ {
			woke = loop.loops(i, i)
			if i%c.every == 0 && i <= 100 {
				callback := k.task(int32(i+1), "callback")
				life := 50 * us
				if i == 40 {
					life = c.life
				}
				loop.forks(woke+us, callback)
				callback.runs(woke + life - us)
				callback.exits(woke + life)
			}
		}
		loop.exits(woke + 90*us)
		r := k.finish(woke + ms)
		for limit, want := range map[string]result.Verdict{"finish.max=200us": c.want, "work.max=200us": c.want, "max=20us": result.Pass} {
			if got := verdict(r, limit); got != want {
				t.Errorf("%s, %s: got %s, want %s", name, limit, got, want)
			}
		}
	}
}

func TestTheIdleThreadsOfAPoolAreNoWork(t *testing.T) {
	k := newKernel(t, Target{})
	loop := k.task(1, "loop")
	loop.runs(0)
	var woke int64
	for i := int64(1); i <= 20; i++ {
		woke = loop.loops(i, i)
		worker := k.task(int32(i+1), "worker")
		loop.forks(woke+us, worker)
		worker.runs(woke + 2*us)
		worker.leaves(woke+20*us, trace.Sleeping)
	}
	loop.exits(woke + 90*us)
	if got := verdict(k.finish(woke+ms), "finish.max=200us"); got != result.Pass {
		t.Errorf("got %s", got)
	}
}

func TestAStartedThreadWithSleepsOfItsOwnIsStillWork(t *testing.T) {
	k := newKernel(t, Target{})
	loop := k.task(1, "loop")
	loop.runs(0)
	var woke int64
	for i := int64(1); i <= 20; i++ {
		woke = loop.loops(i, i)
		callback := k.task(int32(i+1), "callback")
		loop.forks(woke+us, callback)
		callback.runs(woke + 100*us)
		callback.exits(callback.naps(inLock, woke+110*us, 4, 100*us))
	}
	loop.exits(woke + 90*us)
	r := k.finish(woke + ms)
	for limit, want := range map[string]result.Verdict{"finish.max=400us": result.Incomplete, "finish.max=2ms": result.Pass} {
		if got := verdict(r, limit); got != want {
			t.Errorf("%s: got %s, want %s", limit, got, want)
		}
	}
}
