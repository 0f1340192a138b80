package sweep

import (
	"testing"
	"time"
)

func TestFindKernelTick(t *testing.T) {
	tick := FindKernelTick()
	t.Log(tick)
	if tick.Period < time.Millisecond/2 || tick.Offset < 0 || tick.Offset >= tick.Period {
		t.Errorf("got %+v", tick)
	}
}
