package report

import (
	"strings"
	"testing"

	"github.com/takt/takt/jitter"
)

func TestPartsMatchTheCause(t *testing.T) {
	part := func(kind jitter.PartKind, name string, micros jitter.Nanos) jitter.Part {
		return jitter.Part{Kind: kind, Name: name, Length: micros * 1000}
	}
	for _, tt := range []struct {
		cause jitter.Cause
		parts []jitter.Part
		want  string
	}{
		{jitter.CauseTimerLate, []jitter.Part{part("timer-late", "", 10), part("own", "", 700)}, "710µs timer-late"},
		{jitter.CauseTimerLate, []jitter.Part{part("timer-late", "", 700), part("own", "", 9)}, "700µs timer-late; 9µs own"},
		{jitter.CauseHardware, []jitter.Part{part("irq", "local timer", 973)}, "973µs hardware during local timer"},
		{jitter.CauseHardware, []jitter.Part{part("hardware", "local timer", 973)}, "973µs hardware during local timer"},
		{jitter.CauseHardware, []jitter.Part{part("irq", "eth0", 30), part("own", "", 70)}, "70µs hardware; 30µs irq eth0"},
		{jitter.CauseInterrupts, []jitter.Part{part("irq", "eth0", 30), part("own", "", 7)}, "30µs irq eth0; 7µs own"},
	} {
		r := &jitter.Result{Threads: []jitter.Thread{{Spikes: []jitter.Spike{{Cause: tt.cause, Parts: tt.parts}}}}}
		saved := tt.parts[0]
		got := strings.Join(mainParts(worstSpikes(r)[0].Spike), "; ")
		if got != tt.want || tt.parts[0] != saved {
			t.Errorf("%s: %q, want %q, from %v", tt.cause, got, tt.want, tt.parts)
		}
	}
}
