package plot

import (
	"testing"

	"github.com/takt/takt/jitter"
)

func TestEarlySamplesAreCountedButTakeNoRoom(t *testing.T) {
	shape := Of(&jitter.Distribution{
		Max:       1 << 20,
		Histogram: jitter.Histogram{{Low: 16, Count: 2}, {Low: 512, Count: 3}, {Low: 8192, Count: 994}, {Low: 1 << 20, Count: 1}},
	})
	x := durationAxis([]Series{{Shape: shape}}, nil, maxTicks)
	bins := shape.binsOn(x)
	if x.lo < 4000 || len(bins) != 3 || bins[0].Count != 5 || bins[0].From != x.lo || bins[0].To <= x.lo {
		t.Errorf("the axis starts at %v, with %v", x.lo, bins)
	}
}
