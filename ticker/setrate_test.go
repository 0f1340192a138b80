package ticker

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

// runWithRateChanges runs a task for a minute from the given uptime, and sets its rate at every interval.
func runWithRateChanges(t *testing.T, uptime, interval time.Duration, rate func(elapsed time.Duration) Rate) (got []Tick) {
	l := &Loop{Clock: NewSimClock(rt.Time(uptime))}
	h := record(l, Task{Rate: rate(0)}, &got)
	for elapsed := interval; elapsed < time.Minute; elapsed += interval {
		at(l, uptime+elapsed, func() error { return h.SetRate(rate(elapsed)) })
	}
	stopAt(l, uptime+time.Minute)
	testenv.Check(t, l.Run(t.Context()))
	return got
}

var uptimes = []time.Duration{0, 1, 7300 * ms, 9999 * ms, time.Hour + 123*ms, 9000*time.Hour + 4567*ms}

func TestSmallRateChangesCountFromTheLastDeadline(t *testing.T) {
	for _, uptime := range uptimes {
		got := runWithRateChanges(t, uptime, time.Second, func(elapsed time.Duration) Rate {
			return Rate{6000 + int64(elapsed/time.Second)%2, 100 * time.Second} // 60 and 60.01 Hz
		})
		if len(got) < 3600 {
			t.Fatalf("uptime %v: %d calls", uptime, len(got))
		}
		for i, k := range got[1:] {
			gap := k.Start.Sub(got[i].Start)
			if gap < 16660*time.Microsecond || gap > 16670*time.Microsecond {
				t.Fatalf("uptime %v: a gap of %v before %+v", uptime, gap, k)
			}
		}
	}
}

func TestRampMakesTheSameCallsAtAnyUptime(t *testing.T) {
	for _, uptime := range uptimes {
		got := runWithRateChanges(t, uptime, 250*ms, func(elapsed time.Duration) Rate {
			return Rate{6000 + 39*elapsed.Milliseconds()/10, 60_000 * time.Second} // from 0.1 to 4 a second
		})
		t.Log(len(got))
		if len(got) < 122 || len(got) > 125 { // the area under the ramp is 123
			t.Errorf("uptime %v: %d calls", uptime, len(got))
		}
	}
}

func TestShorterPeriodThatIsOverCallsAtOnce(t *testing.T) {
	l := &Loop{Clock: NewSimClock(0)}
	var got []Tick
	h := record(l, Task{Rate: Every(time.Second)}, &got)
	at(l, 730*ms, func() error { return h.SetRate(Every(100 * ms)) })
	stopAt(l, 900*ms)
	testenv.Check(t, l.Run(t.Context()))
	if starts(got) != "0 730 830" || got[2].Index != 2 {
		t.Errorf("got %+v", got)
	}
}
