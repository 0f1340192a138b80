package sweep

import (
	"context"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

const ms = time.Millisecond

// runBusy sweeps a simulated machine on which each run takes overhead(run) longer. It returns the report and the
// time used. It fails the test if a round is too short for the limit, or if an incomplete sweep left time unused.
func runBusy(t *testing.T, limit string, duration time.Duration, overhead func(run int) time.Duration) (*Report, time.Duration) {
	t.Helper()
	s := newFake(true, limit)
	s.Config.Duration = duration
	measure := s.Measure
	run := 0
	s.Measure = func(ctx context.Context, c jitter.Config) (*jitter.Result, error) {
		isProbe := run < len(tunings)
		if !isProbe && (c.Duration < c.Rate.Offset(20) || c.Duration < 10*ms || (limit != "" && c.Duration < 100*ms)) {
			t.Errorf("run %d at %v lasts %v", run, c.Rate, c.Duration)
		}
		c.Duration += overhead(run)
		run++
		return measure(ctx, c)
	}
	r := testenv.Must(s.Run(t.Context()))
	used := time.Duration(s.Now())
	if r.Verdict == jitter.Incomplete && used < duration*8/10 {
		t.Errorf("it gave up after %v of %v: %s", used, duration, printed(t, r))
	}
	return r, used
}

// slowFor gives the first runs an overhead, and the others none.
func slowFor(runs int, overhead time.Duration) func(int) time.Duration {
	return func(run int) time.Duration {
		if run < runs {
			return overhead
		}
		return 0
	}
}

func TestASweepUsesItsTimeWhateverTheOverhead(t *testing.T) {
	for name, overhead := range map[string]func(int) time.Duration{
		"none":           slowFor(0, 0),
		"one slow start": slowFor(1, 3*time.Second),
		"slow probes":    slowFor(len(tunings), 350*ms),
		"steady":         slowFor(1000, 100*ms),
		"one slow step":  func(run int) time.Duration { return slowFor(1, 600*ms)(run % len(tunings)) },
		"growing":        func(run int) time.Duration { return time.Duration(run) * 3 * ms },
	} {
		for limit, want := range map[string]jitter.Verdict{"": jitter.None, "max=20us": jitter.Pass} {
			r, used := runBusy(t, limit, 20*time.Second, overhead)
			if r.Verdict != want || used < 15*time.Second || used > 20*time.Second {
				t.Errorf("%s, limit %q: %v after %v: %s", name, limit, r.Verdict, used, printed(t, r))
			}
		}
	}
}

func TestErraticOverheadStillGivesAdvice(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		r, used := runBusy(t, "max=20us", 20*time.Second, func(int) time.Duration { return time.Duration(random.Int64N(int64(600 * ms))) })
		if r.Confirm == "" || used > 20*time.Second+600*ms {
			t.Fatalf("seed %d, after %v: %s", seed, used, printed(t, r))
		}
	}
}

func TestASweepOutOfTimeSaysWhyAndWhatWouldDo(t *testing.T) {
	for _, tt := range []struct {
		overhead time.Duration
		advises  bool
		want     string
	}{
		{450 * ms, true, "period ran out of time. A round needs at least 100ms, and starting and stopping one took 480ms"},
		{time.Second, false, "up to 3 rounds of 100ms"},
		{3 * time.Second, false, "no round was measured"},
	} {
		r, _ := runBusy(t, "max=20us", 20*time.Second, slowFor(1000, tt.overhead))
		text := printed(t, r)
		refuses := strings.Contains(text, "cannot advise") && r.Flags+r.ShortestFlags+r.Confirm == "" && !strings.Contains(text, "% pass")
		if r.Verdict != jitter.Incomplete || !strings.Contains(text, tt.want) || refuses == tt.advises {
			t.Fatalf("%v: %s", tt.overhead, text)
		}
		suggested := testenv.Must(time.ParseDuration(regexp.MustCompile(`--duration, such as (\w+)`).FindStringSubmatch(text)[1]))
		r, _ = runBusy(t, "max=20us", suggested, slowFor(1000, tt.overhead))
		if r.Verdict != jitter.Pass {
			t.Errorf("%v, given %v: %s", tt.overhead, suggested, printed(t, r))
		}
	}
}

func TestTooShortADurationIsRefusedAtOnce(t *testing.T) {
	s := newFake(true, "max=20us")
	s.Config.Duration = 9 * time.Second
	if _, err := s.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "at least 10s") || s.Now() != 0 {
		t.Errorf("%v at %v", err, s.Now())
	}
}
