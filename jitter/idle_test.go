package jitter

import (
	"testing"
	"time"

	"github.com/takt/takt/rt"
)

func TestTheShallowestIdleStateIsNeverBarred(t *testing.T) {
	arm := []rt.IdleState{{Name: "WFI", ExitLatency: time.Microsecond}, {Name: "cpu-sleep", ExitLatency: 250 * time.Microsecond}}
	for _, way := range []CStates{Hold, Disable} {
		r := Run{got: obtained{cstates: way}}
		got := r.idleUse(arm, arm)
		if got[0].Barred || !got[1].Barred {
			t.Errorf("%s: %+v", way, got)
		}
	}
}
