package sweep

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// newFake returns a sweep of a simulated machine, which misses every deadline that its latency reaches. Its clock starts at 0.
func newFake(privileged bool, limit string) *Sweep {
	var now rt.Time
	s := &Sweep{
		Config:   jitter.Config{Rate: ticker.Every(200 * time.Microsecond), Duration: 30 * time.Second, CPUs: rt.CPUSet{1}},
		Now:      func() rt.Time { return now },
		FindTick: func() KernelTick { return KernelTick{Period: 4 * time.Millisecond} },
	}
	if limit != "" {
		s.Config.Limits = []jitter.Limit{testenv.Must(jitter.ParseLimit(limit))}
	}
	s.Measure = func(_ context.Context, c jitter.Config) (*jitter.Result, error) {
		if !privileged && (c.Policy == rt.FIFO || c.CStates == jitter.Hold) {
			return nil, &rt.SettingError{Setting: "it"}
		}
		now = now.Add(c.Duration + 30*time.Millisecond)
		got := jitter.Thread{Cycles: 100, Priority: 80}
		switch {
		case c.Method == jitter.Relative:
		case c.Method == jitter.Ticker:
			got.Latency.Max = 1e6
		case c.Slack > 0:
			got.Latency.Max = 90e3
		case c.Policy != rt.FIFO:
			got.Latency.Max = 40e3
		default:
			got.Latency.Max = 15e3
		}
		if got.Latency.Max.Duration() >= c.Rate.Per {
			got.Missed = 100
		}
		r := &jitter.Result{Ending: jitter.Complete, Duration: jitter.Nanos(c.Duration), Threads: []jitter.Thread{got}}
		r.Sampling.Deadlines = jitter.DeadlinesAligned
		return r, nil
	}
	return s
}

// runFake applies changes to the sweep of newFake, and runs it. It must compare every step in time.
func runFake(t *testing.T, privileged bool, limit string, changes ...func(*Sweep)) *Report {
	s := newFake(privileged, limit)
	for _, change := range changes {
		change(s)
	}
	r, err := s.Run(t.Context())
	if err != nil || s.Now() > 30e9 || r.Steps[0].Rounds != rounds {
		t.Fatalf("%v after %d ns: %+v", err, s.Now(), r)
	}
	return r
}

func TestSweepFindsTheShortestAndCheapest(t *testing.T) {
	for _, tt := range []struct {
		privileged             bool
		limit, flags, shortest string
		verdict                jitter.Verdict
	}{
		{
			true, "max=100us",
			"200us --policy other --cstates keep --slack 50us", "20us --policy fifo --cstates keep --phase 10us", jitter.Pass,
		},
		{
			true, "max=20us",
			"200us --policy fifo --cstates keep --phase 100us", "20us --policy fifo --cstates keep --phase 10us", jitter.Pass,
		},
		{false, "max=50us", "200us --policy other --cstates keep", "50us --policy other --cstates keep", jitter.Pass},
		{false, "max=20us", "", "", jitter.Fail},
		{true, "", "", "", jitter.None},
	} {
		r := runFake(t, tt.privileged, tt.limit)
		brief := strings.NewReplacer("--period ", "", " --cpus 1", "").Replace
		if brief(r.Flags) != tt.flags || brief(r.ShortestFlags) != tt.shortest || r.Verdict != tt.verdict {
			t.Errorf("%+v: %v, %q, %q", tt, r.Verdict, r.Flags, r.ShortestFlags)
		}
		fifo := r.Steps[5]
		if (fifo.Refused == "") != tt.privileged {
			t.Errorf("%+v: the refusal of %s is %q", tt, fifo.Name, fifo.Refused)
		}
	}
}

func TestALimitForNoThreadEndsTheSweepAtOnce(t *testing.T) {
	s := newFake(true, "cpu7:max=1s")
	_, err := s.Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "names no thread") || s.Now() > 1e9 {
		t.Errorf("%v after %d ns", err, s.Now())
	}
}
