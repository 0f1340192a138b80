package result

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// threadWith returns a thread with a cycle for each of the latencies.
func threadWith(name string, latencies ...Nanos) Thread {
	t := NewThread(name)
	t.Cycles, t.Missed, t.Overruns = Count(len(latencies)), 0, 0
	t.Latency = Distribution{Count: t.Cycles, Min: slices.Min(latencies), Max: slices.Max(latencies)}
	var sum Nanos
	for _, late := range latencies {
		sum += late
		t.Latency.Histogram = t.Latency.Histogram.Plus(Histogram{bucketOf(late, 1)})
	}
	t.Latency.Mean = sum / Nanos(len(latencies))
	SetPercentiles(&t.Latency)
	return t
}

func watchedThread(row, name string, tid int, late Nanos) Thread {
	t := threadWith(row, late)
	t.Watched = &Watched{Name: name, TID: tid}
	return t
}

func judged(limit string, threads ...Thread) Judgement {
	r := Result{Ending: Complete, Sampling: Sampling{Deadlines: DeadlinesPeriodic}, Threads: threads}
	r.Judge(testenv.Must(ParseLimit(limit)))
	return r.Limits[0]
}

func TestALimitForOneThread(t *testing.T) {
	servo, logger := threadWith("servo", 100), threadWith("logger", 9000)
	odd := threadWith("kworker/1:0=x", 300)
	first, second := watchedThread("pool", "pool", 7, 100), watchedThread("pool/8", "pool", 8, 500)
	long := watchedThread("a-rather-long-n", "a-rather-long-n", 9, 100)
	pools, mixed := watchedThread("other pool", "pool", 0, 700), watchedThread("other threads", "", 0, 600)
	for _, tt := range []struct {
		limit   string
		threads []Thread
		want    Verdict
		says    string
	}{
		{"max=200ns", []Thread{servo, logger}, Fail, "max 9µs on logger is over the 200ns limit"},
		{"servo:max=200ns", []Thread{servo, logger}, Pass, "max 100ns on servo is within the 200ns limit"},
		{" servo : max = 99ns", []Thread{servo, logger}, Fail, "on servo is over"},
		{"Servo:max=1s", []Thread{servo, logger}, Incomplete, "no thread is called Servo"},
		{"kworker/1:0=x:max=200ns", []Thread{servo, odd}, Fail, "on kworker/1:0=x is over"},
		{"pool:max=200ns", []Thread{first, second}, Fail, "on pool/8"},
		{"7:max=200ns", []Thread{first, second}, Pass, "on pool is"},
		{"pool/7:max=200ns", []Thread{first, second}, Pass, "on pool is"},
		{"a-rather-long-name:max=200ns", []Thread{long, second}, Pass, "on a-rather-long-n"},
		{"pool:max=600ns", []Thread{first, pools}, Fail, "on other pool"},
		{"7:max=600ns", []Thread{first, pools}, Incomplete, "on other pool"},
		{"pool:max=200ns", []Thread{first, mixed}, Incomplete, "on other threads"},
		{"pool:max=600ns", []Thread{first, mixed}, Pass, "on pool"},
		{"pool:p50=1s", []Thread{first, mixed}, Incomplete, "on other threads"},
	} {
		j := judged(tt.limit, tt.threads...)
		if j.Verdict != tt.want || !strings.Contains(j.String(), tt.says) {
			t.Errorf("%s: %s: %v", tt.limit, j.Verdict, j)
		}
	}
}

func TestALimitOnOverruns(t *testing.T) {
	loop := threadWith("loop", slices.Repeat([]Nanos{10}, 200)...)
	loop.Missed = 800 // the share is of the cycles, not of the deadlines
	loop.Overruns = 2
	for limit, want := range map[string]Verdict{"overruns=0": Fail, "overruns=2": Pass, "overruns=1%": Pass, "overruns=0.9%": Fail} {
		j := judged(limit, loop)
		if j.Verdict != want || !strings.HasPrefix(j.String(), "overruns 2 on loop") {
			t.Errorf("%s: %s: %v", limit, j.Verdict, j)
		}
	}
	loop.Overruns = Unknown
	if judged("overruns=100%", loop).Verdict != Incomplete {
		t.Error("a thread without work passes a limit on overruns")
	}
}

// Whatever the unseen cycles were, a pass must hold for the thread that has them too.
func TestUnseenCyclesCannotHideAFailure(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		late := rapid.Map(rapid.Int64Range(1, 2000), func(n int64) Nanos { return Nanos(n) })
		seen, unseen := rapid.SliceOfN(late, 1, 50).Draw(t, "seen"), rapid.SliceOfN(late, 1, 5).Draw(t, "unseen")
		partial := threadWith("loop", seen...)
		partial.Unseen = Count(len(unseen))
		partial.UnseenMax = slices.Max(unseen)
		limit := rapid.SampledFrom([]string{"max", "p50", "p90", "p99"}).Draw(t, "figure") + "=" + late.Draw(t, "bound").Duration().String()
		whole := threadWith("loop", slices.Concat(seen, unseen)...)
		if judged(limit, partial).Verdict == Pass && judged(limit, whole).Verdict != Pass {
			t.Fatalf("%v, but %v", judged(limit, partial), judged(limit, whole))
		}
	})
}

func TestUnseenCyclesBlockOnlyTheLimitsThatTheyCouldBreak(t *testing.T) {
	loop := threadWith("loop", slices.Repeat([]Nanos{100}, 999)...)
	loop.Unseen = 1
	loop.UnseenMax = 50e6
	for limit, want := range map[string]Verdict{
		"max=99ns": Fail, "max=200us": Incomplete, "max=50ms": Pass, "p99=100ns": Pass, "p99.99=1ms": Incomplete,
		"mean=1us": Incomplete, "mean=51us": Pass, "missed=0": Pass,
	} {
		j := judged(limit, loop)
		if j.Verdict != want {
			t.Errorf("%s: %s: %v", limit, j.Verdict, j)
		}
	}
}

func TestALimitSurvivesItsText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	pieces := []string{
		"servo", ":", "=", " ", "max", "p99", ".", "wake", "missed", "overruns", "duration", "5us", "1", "%", ":max=5us", "max=5us",
	}
	parsed := 0
	for range 5000 {
		var text string
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		l, err := ParseLimit(text)
		if err != nil {
			continue
		}
		parsed++
		if again, err := ParseLimit(l.String()); err != nil || again != l {
			t.Fatalf("%q is written as %q, which gives %+v and %v", text, l, again, err)
		}
	}
	if parsed < 100 {
		t.Errorf("only %d texts were limits", parsed)
	}
}

func TestStartedThreadsBlockALimitOnOverrunsOnlyIfTheyOutlastThePeriod(t *testing.T) {
	for finish, want := range map[Nanos]Verdict{900_000: Pass, 1_100_000: Incomplete} {
		loop := threadWith("loop", 100, 100, 100)
		loop.Rate = ticker.Every(1e6)
		loop.Overruns = 0
		loop.Watched = &Watched{StartedFinish: finish}
		j := judged("overruns=0", loop)
		if j.Verdict != want {
			t.Errorf("with a finish of %v: got %s, want %s", finish, j.Verdict, want)
		}
	}
}
