package main

import (
	"strings"
	"testing"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

func TestCopyTakesItsTime(t *testing.T) {
	var out strings.Builder
	in := strings.Repeat("0123456789", 125_000)
	clock := ticker.NewSimClock(0)
	err := pacedCopy(&out, strings.NewReader(in), pace.Config{Rate: pace.BitsPerSecond(1e6), Clock: clock})
	if err != nil || out.String() != in || clock.Now() != 9999e6 { // when the last millisecond's worth leaves
		t.Errorf("%d bytes in %d ns, %v", out.Len(), clock.Now(), err)
	}
}
