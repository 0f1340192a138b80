package watch

import (
	"testing"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

func TestAMoveOfTheMainWaitHidesNoCycleAndAddsNone(t *testing.T) {
	deeper := trace.Site{IP: inLoop.IP, SP: inWork.SP}
	withThreads := trace.Site{IP: inLoop.IP + 66, SP: inLoop.SP - 40}
	// reads is count waits at uneven times, from the time at on.
	reads := func(t *task, site trace.Site, at, count int64) int64 {
		for i := range count {
			at = t.at(site).waits(at, at+(1+i%2*6)*ms, 10*us) + 90*us
		}
		return at
	}
	const stall = 8 * ms
	for name, c := range map[string]struct {
		play func(*task) (end int64)
		want result.Verdict
	}{
		"a long cycle starts the first thread": {want: result.Fail, play: func(t *task) int64 {
			return t.naps(withThreads, t.naps(inLoop, 0, 30, 10*ms)+stall, 30, 10*ms)
		}},
		"the first cycle does": {want: result.Fail, play: func(t *task) int64 {
			return t.naps(withThreads, t.naps(inLoop, 0, 1, 10*ms)+stall, 30, 10*ms)
		}},
		"a short one does": {want: result.Pass, play: func(t *task) int64 {
			return t.naps(withThreads, t.naps(inLoop, 0, 30, 10*ms), 60, 10*ms)
		}},
		"a stall before an early move": {want: result.Fail, play: func(t *task) int64 {
			return t.naps(inLoop, t.naps(deeper, t.naps(deeper, 0, 3, 10*ms)+stall, 4, 10*ms), 30, 10*ms)
		}},
		"the same, with uneven events": {want: result.Fail, play: func(t *task) int64 {
			return reads(t, inLoop, reads(t, deeper, reads(t, deeper, 0, 3)+stall, 4), 90)
		}},
		"a start with sleeps of another length": {want: result.Pass, play: func(t *task) int64 {
			return t.naps(inLoop, t.naps(deeper, 0, 4, 20*ms)+stall, 30, 10*ms)
		}},
		"a start with two sleeps of the same length": {want: result.Pass, play: func(t *task) int64 {
			return t.naps(inLoop, t.naps(deeper, 0, 2, 10*ms)+stall, 30, 10*ms)
		}},
		"a start that may have been the loop": {want: result.Incomplete, play: func(t *task) int64 {
			return t.naps(inLoop, t.naps(deeper, 0, 6, 10*ms)+stall, 30, 10*ms)
		}},
		"a shutdown with sleeps": {want: result.Pass, play: func(t *task) int64 {
			return t.naps(deeper, t.naps(inLoop, 0, 30, 10*ms)+stall, 3, 10*ms)
		}},
		"retries at the loop's rate, with pauses": {want: result.Incomplete, play: func(t *task) int64 {
			at := t.naps(inLoop, 0, 60, 10*ms)
			for range 10 {
				at = t.naps(deeper, t.naps(deeper, at, 5, 10*ms), 1, 60*ms)
			}
			return at
		}},
		"two modes on one grid": {want: result.Pass, play: func(t *task) int64 {
			t.loops(1, 30)
			t.at(deeper).loops(31, 60)
			return t.loops(61, 90) + 90*us
		}},
	} {
		r := watchAlone(t, c.play)
		if verdict(r, "finish.max=4ms") != c.want {
			t.Errorf("%s: %s: %s", name, r.Verdict, outcome(r))
		}
	}
}
