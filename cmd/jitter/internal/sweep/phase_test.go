package sweep

import (
	"testing"
	"time"

	"github.com/takt/takt/ticker"
)

func TestFarthestPhase(t *testing.T) {
	const us, ms, none = time.Microsecond, time.Millisecond, -1
	for _, tt := range []struct {
		rate ticker.Rate
		tick KernelTick
		want time.Duration
	}{
		{ticker.Every(ms), KernelTick{Period: 4 * ms}, 500 * us},
		{ticker.PerSecond(1000), KernelTick{Period: ms}, 500 * us},
		{ticker.Every(10 * ms), KernelTick{Period: 4 * ms}, ms},
		{ticker.Every(300 * us), KernelTick{Period: ms}, 50 * us},
		{ticker.PerSecond(60), KernelTick{Period: 4 * ms}, 666 * us / 2},
		{ticker.Every(ms), KernelTick{Period: 4 * ms, Offset: 2700 * us}, 200 * us},
		{ticker.Every(ms), KernelTick{Period: 3333333}, none},
		{ticker.Every(ms), KernelTick{}, none},
	} {
		got, ok := tt.tick.farthestPhase(tt.rate)
		if !ok {
			got = none
		}
		if got != tt.want {
			t.Errorf("%+v: got %v", tt, got)
		}
	}
}
