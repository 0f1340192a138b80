package analysis

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

func TestWhichSpikesAreRanked(t *testing.T) {
	const us = int64(time.Microsecond)
	for name, tt := range map[string]struct {
		limit       *time.Duration
		latencies   []int64
		ranked      int64
		rankedWider int64
	}{
		"over the default":    {latencies: []int64{5 * us, 150 * us, 900 * us}, ranked: 2},
		"none so late":        {latencies: []int64{5 * us, 7 * us}, ranked: 2},
		"over a tight limit":  {limit: new(6 * time.Microsecond), latencies: []int64{5 * us, 7 * us}, ranked: 1},
		"within a limit":      {limit: new(9 * time.Microsecond), latencies: []int64{5 * us, 7 * us}},
		"over a generous one": {limit: new(500 * time.Microsecond), latencies: []int64{5 * us, 150 * us, 900 * us}, ranked: 1, rankedWider: 2},
	} {
		a := New(Options{Root: machine.Root(t.TempDir()), Limit: tt.limit})
		thread := a.AddThread(rt.Settings{}, cause.NewLog(), func(*cause.Spike) {})
		for i, late := range tt.latencies {
			thread.Consider(cause.Spike{At: int64(i) * 1000 * us, Length: late})
		}
		thread.Explain()
		r := a.Ranking(1000 * us)
		if spikesIn(r) != tt.ranked || spikesIn(r.Wider) != tt.rankedWider {
			t.Errorf("%s: %+v, and wider %+v", name, r, r.Wider)
		}
	}
}

func spikesIn(r *result.Ranking) (spikes int64) {
	if r != nil {
		for _, c := range r.Culprits {
			spikes += int64(c.Spikes)
		}
	}
	return spikes
}
