package watch

import (
	"testing"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// watchStarter returns the result of a loop that starts a thread in each cycle whose number is a multiple of every. play is what
// that thread does, given the number of the cycle and the time at which it began.
func watchStarter(t *testing.T, target Target, every int64, play func(started *task, cycle, at int64)) *result.Result {
	k := newKernel(t, target)
	loop := k.task(1, "loop")
	loop.runs(0)
	var woke int64
	for i := int64(1); i <= 110; i++ {
		woke = loop.loops(i, i)
		if i%every == 0 && i <= 100 {
			started := k.task(int32(i+1), "started")
			loop.forks(woke+us, started)
			play(started, i, woke)
		}
	}
	loop.exits(woke + 90*us)
	return k.finish(woke + ms)
}

func TestWorkThatIsLeftToNewThreadsDoesNotPass(t *testing.T) {
	// lastsOnce makes the thread of one cycle last for length. The others end within the loop's own work.
	lastsOnce := func(length int64) func(*task, int64, int64) {
		return func(started *task, cycle, at int64) {
			end := at + 50*us
			if cycle == 40 {
				end = at + length
			}
			started.runs(end - us)
			started.exits(end)
		}
	}
	sleeps := func(started *task, _, at int64) {
		started.runs(at + 100*us)
		started.exits(started.naps(inLock, at+110*us, 4, 100*us))
	}
	idles := func(started *task, _, at int64) {
		started.runs(at + 2*us)
		started.leaves(at+20*us, trace.Sleeping)
	}
	for name, c := range map[string]struct {
		target Target
		every  int64
		play   func(*task, int64, int64)
		want   result.Verdict
	}{
		"a thread for each cycle":          {Target{}, 1, lastsOnce(800 * us), result.Incomplete},
		"in every other cycle":             {Target{}, 2, lastsOnce(800 * us), result.Incomplete},
		"threads with sleeps of their own": {Target{}, 1, sleeps, result.Incomplete},
		"the loop is chosen by name":       {Target{Threads: []string{"loop"}}, 1, lastsOnce(800 * us), result.Pass},
		"they all end within the limit":    {Target{}, 1, lastsOnce(150 * us), result.Pass},
		"a job in the background, rarely":  {Target{}, 20, lastsOnce(10 * ms), result.Pass},
		"the idle threads of a pool":       {Target{}, 1, idles, result.Pass},
	} {
		r := watchStarter(t, c.target, c.every, c.play)
		for limit, want := range map[string]result.Verdict{"finish.max=400us": c.want, "work.max=400us": c.want, "wake.max=20us": result.Pass} {
			got := verdict(r, limit)
			if got != want {
				t.Errorf("%s, %s: got %s, want %s", name, limit, got, want)
			}
		}
	}
}
