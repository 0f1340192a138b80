package run

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

func TestMain(m *testing.M) {
	isolate.Main()
	os.Exit(m.Run())
}

func TestFaultDroppedSamples(t *testing.T) {
	for _, m := range []*method.Method{method.Absolute, method.Callback, method.Isolated, method.Relative, method.Ticker} {
		ctx, stop := context.WithCancel(t.Context())
		period := 20 * time.Microsecond // fills the ring soon
		if m == method.Ticker {
			period = 2 * time.Millisecond // it cannot keep a short period, and a long one has a small ring
		}
		cycle := method.Cycle{Rate: ticker.Every(period)}
		r := testenv.Must(Start(ctx, Plan{Method: m, Cycle: cycle, Policy: rt.Other, CPUs: lastCPU(), Trace: result.TraceOff}))
		r.mu.Lock() // keeps the collector away
		for r.source.(*ownThreads).readers[0].figures.Ring.Dropped().Cycles == 0 {
			time.Sleep(time.Millisecond)
		}
		r.mu.Unlock()
		stop()
		final := r.Final()
		testenv.Check(t, r.Wait())
		for limit, want := range map[string]result.Verdict{
			"p99=1h":  result.Incomplete,
			"mean=1h": result.Incomplete,
			"max=1h":  result.Pass, // the maximum takes in dropped samples
			"max=1ns": result.Fail,
		} {
			final.Judge(testenv.Must(result.ParseLimit(limit)))
			if final.Verdict != want {
				t.Errorf("%s with %s is %s, want %s: %q", m.Name, limit, final.Verdict, want, final.Notes)
			}
		}
	}
}
