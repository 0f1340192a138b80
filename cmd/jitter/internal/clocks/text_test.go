package clocks

import (
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

func TestGoldenText(t *testing.T) {
	r := Report{Clocksource: "tsc", Rounds: 31, Calls: 20_000, Overhead: 1.26, Sources: []Source{
		{Name: "time.Now", Cost: 41.25, MinCost: 40, MaxCost: 77.7, Resolution: new(1.0), Step: new(38.0), Frequency: jitter.Unknown},
		{Name: "TSC", Cost: 9.1, MinCost: 9, MaxCost: 12, Resolution: new(0.4), Step: new(8.8), Frequency: 2_499_998_000},
		{Name: "getppid system call", Cost: 110, MinCost: 105.5, MaxCost: 190, Frequency: jitter.Unknown},
	}}
	var text strings.Builder
	testenv.Check(t, r.Text(&text))
	testenv.Golden(t, "clocks.txt", text.String())
}
