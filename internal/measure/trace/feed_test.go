package trace

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
)

// newTestFeed returns a feed of some rings, whose wake-ups are its steps.
func newTestFeed(cpus int) (r *Recorder, rings []*testRing) {
	r = &Recorder{feed: new(feed)}
	for cpu := range cpus {
		g := newTestRing()
		g.cpu = cpu
		g.allThreads = true
		g.source(6).tracepoint = wakings
		rings = append(rings, g)
		r.rings = append(r.rings, &g.ring)
		r.feed.queues = append(r.feed.queues, &queue{ring: &g.ring})
	}
	return r, rings
}

func TestTheFeedGivesEachStepOnceAndInOrder(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		r, rings := newTestFeed(3)
		var want, got []int
		take := func(s *Step) {
			if s.Time != int64(len(got)+1) || s.Other != 7 {
				t.Fatalf("step %d is %+v", len(got)+1, s)
			}
			got = append(got, s.CPU)
		}
		for _, cpus := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 2), 0, 30), 1, 10).Draw(t, "rounds") {
			for _, cpu := range cpus {
				want = append(want, cpu)
				rings[cpu].wake(uint64(len(want)), 7)
			}
			until := rapid.IntRange(len(got), len(want)).Draw(t, "until")
			if !r.Follow(int64(until), take) || !slices.Equal(got, want[:until]) {
				t.Fatalf("got %v, want %v", got, want[:until])
			}
		}
	})
}

func TestTheFeedReportsALossAndGoesOn(t *testing.T) {
	r, rings := newTestFeed(1)
	const flood = 2000
	var times []int64
	take := func(s *Step) { times = append(times, s.Time) }
	for time := range uint64(flood) {
		rings[0].wake(time, 7)
	}
	complete := r.Follow(flood, take)
	rings[0].wake(flood+1, 7)
	if complete || !r.Follow(flood+1, take) || !slices.Equal(times, []int64{flood + 1}) {
		t.Errorf("the flood was complete: %v; the steps are %v", complete, times)
	}
}

func TestAReadThatSkipsAheadMissesNothing(t *testing.T) {
	r, rings := newTestFeed(1)
	const count = 5 * indexEvery
	for time := range uint64(count) {
		rings[0].wake(time, 7)
	}
	r.Follow(count, func(*Step) {})
	for time := range int64(count) {
		events, _ := r.ReadWithContext(0, Span{From: time, To: time})
		if len(events) == 0 || events[len(events)-1].Time != time {
			t.Fatalf("at %d the events are %v", time, events)
		}
	}
}

func TestTheFeedGoesOnWhenA32BitHeadWraps(t *testing.T) {
	r, rings := newTestFeed(1)
	g := rings[0]
	g.head = widenHead(func() uint64 { return uint64(uint32(g.position)) })
	for _, written := range []uint64{1 << 31, 1<<32 - 400} {
		g.position = -written
		r.feed.queues[0].lastHead = g.head()
	}
	steps := 0
	for time := range int64(100) {
		g.wake(uint64(time), 7)
		if !r.Follow(time, func(*Step) { steps++ }) || steps != int(time)+1 {
			t.Fatalf("after %d wake-ups, with the head at %#x, the feed has given %d", time+1, uint32(g.position), steps)
		}
	}
}
