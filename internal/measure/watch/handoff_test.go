package watch

import (
	"testing"

	"github.com/takt/takt/internal/result"
)

func TestWorkThatIsLeftToNewThreadsDoesNotPass(t *testing.T) {
	for name, c := range map[string]struct {
		target Target
		every  int64 // the loop starts a thread in one of this many cycles
		life   int64 // of that thread; the loop's own work takes 90 µs
		want   result.Verdict
	}{
		"a thread for each cycle":         {Target{}, 1, 800 * us, result.Incomplete},
		"the loop is chosen by name":      {Target{Threads: []string{"loop"}}, 1, 800 * us, result.Pass},
		"they end within the cycle":       {Target{}, 1, 50 * us, result.Pass},
		"only their exit outlasts it":     {Target{}, 1, 120 * us, result.Pass},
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
				loop.forks(woke+us, callback)
				callback.runs(woke + c.life - us)
				callback.exits(woke + c.life)
			}
		}
		loop.exits(woke + 90*us)
		if got := verdict(k.finish(woke+ms), "finish.max=200us"); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
