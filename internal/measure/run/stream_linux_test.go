package run

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

func TestTheStreamHasEveryDeadlineOfEachThread(t *testing.T) {
	for _, skipFigures := range []bool{false, true} {
		r := testenv.Must(Start(t.Context(), Plan{
			Method: method.Absolute, Cycle: method.Cycle{Rate: ticker.Every(time.Millisecond)},
			Duration: 100 * time.Millisecond, CStates: result.Keep, Stream: true, SkipFigures: skipFigures,
			Threads: []ThreadPlan{{}, {Rate: ticker.Every(2 * time.Millisecond), Start: 20 * time.Millisecond}},
		}))
		report := r.Final()
		testenv.Check(t, r.Wait())
		for i, want := range []int64{100, 40} {
			var got int64
			lost := r.ReadSamples(i, func(s *Sample) { got += s.Missed + 1 })
			if got != want || lost != (sample.Dropped{}) {
				t.Errorf("thread %d streamed %d deadlines and lost %+v, want %d", i, got, lost, want)
			}
			if !skipFigures && report.Threads[i].Latency.Count != result.Count(want) {
				t.Errorf("thread %d counted %v deadlines, want %d", i, report.Threads[i].Latency.Count, want)
			}
		}
	}
}
