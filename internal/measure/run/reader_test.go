package run

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

func TestASampleIsClippedToTheWindow(t *testing.T) {
	const ms = int64(time.Millisecond)
	p := &Plan{Method: method.Absolute}
	reader := testenv.Must(newThreadReader(p, new(method.Process), method.Spec{Cycle: method.Cycle{Rate: ticker.Every(time.Millisecond)}}))
	for _, tt := range []struct{ oldest, newest, wantOldest, wantCount int64 }{ // in ms, for a window from 10 up to 20
		{oldest: 8, newest: 9},
		{oldest: 8, newest: 12, wantOldest: 10, wantCount: 3},
		{oldest: 10, newest: 19, wantOldest: 10, wantCount: 10},
		{oldest: 18, newest: 25, wantOldest: 18, wantCount: 2},
		{oldest: 5, newest: 25, wantOldest: 10, wantCount: 10},
		{oldest: 20, newest: 21},
	} {
		start := tt.newest*ms + 7
		s := sample.Sample{Due: tt.newest * ms, Start: start, Late: start - tt.oldest*ms, Missed: tt.newest - tt.oldest}
		kept := reader.clip(&s, 10*ms, 20*ms)
		if kept != (tt.wantCount > 0) || (kept && (s.Start-s.Late != tt.wantOldest*ms || s.Missed+1 != tt.wantCount)) {
			t.Errorf("%+v: kept %v as %+v", tt, kept, s)
		}
	}
}
