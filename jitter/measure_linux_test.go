package jitter

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/resulttest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func lastCPU() rt.CPUSet {
	cpus := testenv.Must(rt.InheritedCPUs())
	return cpus[len(cpus)-1:]
}

func TestEveryDeadlineIsCounted(t *testing.T) {
	procs := runtime.GOMAXPROCS(0)
	for _, method := range []Method{Absolute, Callback, Ticker} {
		r := testenv.Must(Measure(t.Context(), Config{Rate: ticker.Every(100e3), Duration: 100 * time.Millisecond, Method: method}))
		for _, got := range r.Threads {
			if got.Deadlines() != 1000 || got.Latency.Count != 1000 || got.Latency.Min < 0 || r.Duration != 100e6 || r.Verdict != None {
				t.Errorf("%s: %v + %v deadlines in %v, verdict %v", method, got.Cycles, got.Missed, r.Duration, r.Verdict)
			}
		}
	}
	if runtime.GOMAXPROCS(0) > procs {
		t.Errorf("GOMAXPROCS was left at %d", runtime.GOMAXPROCS(0))
	}
}

func TestInterruptedThreadsShareOneWindow(t *testing.T) {
	for duration, want := range map[time.Duration]Ending{0: Complete, time.Hour: Interrupted} {
		ctx, cancel := context.WithCancel(t.Context())
		run := testenv.Must(Start(ctx, Config{Rate: ticker.Every(100e3), Duration: duration, Trace: TraceOff}))
		time.AfterFunc(60*time.Millisecond, cancel)
		r := testenv.Must(run.Wait())
		for _, got := range r.Threads {
			over := got.Deadlines() - Count(r.Duration/100e3)
			if over < 0 || over > 1 || got.Deadlines() != r.Threads[0].Deadlines() || r.Ending != want {
				t.Errorf("%v deadlines in %d ns, ending %v", got.Deadlines(), r.Duration, r.Ending)
			}
		}
	}
}

func TestRelativeSleepDrifts(t *testing.T) {
	config := Config{Rate: ticker.Every(100e3), Duration: time.Second, Method: Relative, CPUs: lastCPU(), Trace: TraceOff}
	got := testenv.Must(Measure(t.Context(), config)).Threads[0]
	// Each cycle loses its wake latency for good.
	minDrift := got.Wake.Min * Nanos(got.Cycles) / 2
	if got.Missed != 0 || got.Drift == Unknown || got.Drift <= minDrift {
		t.Errorf("missed %v, drift %v; want over %v", got.Missed, got.Drift, minDrift)
	}
}

func TestHopelessPeriodRestsAndEnds(t *testing.T) {
	testenv.RealTime(t)
	testenv.CPUs(t, 2)
	config := Config{Rate: ticker.Every(1000), Spin: 800, Duration: 300 * time.Millisecond, CPUs: lastCPU()}
	got := testenv.Must(Measure(t.Context(), config)).Threads[0]
	if got.Deadlines() != 300000 || got.Policy != rt.FIFO || got.Usage.CPU > got.Usage.Wall*92/100 {
		t.Errorf("%v deadlines under %v, %v rests, usage %+v", got.Deadlines(), got.Policy, got.Rests, got.Usage)
	}
}

func TestWorkIsAThirdDistribution(t *testing.T) {
	for _, method := range []Method{Absolute, Callback} {
		config := Config{Rate: ticker.Every(1e6), Work: 100e3, Duration: 100 * time.Millisecond, Method: method, CPUs: lastCPU()}
		config.Trace = TraceOff
		got := testenv.Must(Measure(t.Context(), config)).Threads[0]
		if got.Work.Count != got.Cycles || got.Work.Min <= 0 || got.Finish.Count != 100 ||
			got.Finish.Max < got.Latency.Max+got.Work.Min || got.Usage.CPU <= 0 {
			t.Errorf("%s: %+v, work %+v, finish %+v", method, got.Usage, got.Work, got.Finish)
		}
	}
}

func TestPhaseMovesEveryDeadline(t *testing.T) {
	for _, method := range []Method{Absolute, Callback} {
		c := Config{Rate: ticker.Every(1e6), Phase: 300e3, Duration: 50 * time.Millisecond, Method: method, CPUs: lastCPU(), Stream: true}
		c.Trace = TraceOff
		run := testenv.Must(Start(t.Context(), c))
		r := testenv.Must(run.Wait())
		samples := 0
		run.ReadSamples(0, func(s Sample) {
			samples++
			if s.Start.Add(-s.Late)%1e6 != 300e3 {
				t.Errorf("%s: a deadline at %d", method, s.Start.Add(-s.Late))
			}
		})
		if samples == 0 || r.Threads[0].Deadlines() != 50 {
			t.Errorf("%s: %d samples of %v deadlines", method, samples, r.Threads[0].Deadlines())
		}
	}
}

func TestEveryMethodHasTheSameVerdictLater(t *testing.T) {
	limits := []Limit{testenv.Must(ParseLimit("max=50us")), testenv.Must(ParseLimit("p99=1s"))}
	for _, method := range append([]Method{Poll}, allMethods...) {
		c := Config{Method: method, Duration: 50 * time.Millisecond, CPUs: lastCPU(), Policy: rt.Other, Limits: limits}
		if method != Poll {
			c.Rate = ticker.Every(500 * time.Microsecond)
			c.Work = 20 * time.Microsecond
		}
		run := testenv.Must(Start(t.Context(), c))
		resulttest.SameVerdictLater(t, run.Snapshot())
		resulttest.SameVerdictLater(t, testenv.Must(run.Wait()))
	}
}

func TestALimitOnAThreadThatTheRunLacksIsRefusedAtOnce(t *testing.T) {
	limits := []Limit{testenv.Must(ParseLimit("servo:max=50us"))}
	_, err := Start(t.Context(), Config{Rate: ticker.Every(time.Millisecond), Duration: time.Hour, CPUs: lastCPU(), Limits: limits})
	if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("names no thread of this run, which has cpu%v", lastCPU())) {
		t.Errorf("got %v", err)
	}
}
