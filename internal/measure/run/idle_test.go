package run

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

func TestTheShallowestIdleStateIsNeverBarred(t *testing.T) {
	arm := []rt.IdleState{{Name: "WFI", ExitLatency: time.Microsecond}, {Name: "cpu-sleep", ExitLatency: 250 * time.Microsecond}}
	for _, way := range []result.CStates{result.Hold, result.Disable} {
		states := idleStates{obtained: way}
		got := states.between(arm, arm)
		if got[0].Barred || !got[1].Barred {
			t.Errorf("%s: %+v", way, got)
		}
	}
}
