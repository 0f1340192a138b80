package report

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

func TestTheHighestPercentileHasTenSamplesBeyondIt(t *testing.T) {
	for count, want := range map[jitter.Count]int{jitter.Unknown: 0, 0: 0, 999: 1, 9_999: 2, 10_000: 3, 1e6: 5, 1e15: 9} {
		got := supportedNines(&jitter.Distribution{Count: count})
		if got != want {
			t.Errorf("%v samples support %d nines, want %d", count, got, want)
		}
	}
}

func TestATasksLongNameFoldsTheTable(t *testing.T) {
	r := synthetic.Result(1, 2, time.Minute, 5000)
	r.Threads[0].Name = "the-loop-that-reads-the-left-encoder"
	out := render(t, Text, r)
	if regexp.MustCompile(`(?m)^.{81,}$`).MatchString(out) || !regexp.MustCompile(`(?m)^latency .* max$`).MatchString(out) {
		t.Errorf("\n%s", out)
	}
}

func TestTheHistogramHasAnEdgeAtTheLimit(t *testing.T) {
	r := savedPoll()
	r.Judge(testenv.Must(jitter.ParseLimit("max=17us")))
	out := render(t, Verbose, r)
	oneOver := regexp.MustCompile(`≤ 17µs .*\nlimit .* max=17us\n≤ 20µs +█+ 1\n`)
	if !strings.HasPrefix(out, "Verdict: FAIL") || !oneOver.MatchString(out) {
		t.Errorf("\n%s", out)
	}
	out = render(t, Text, r)
	if !regexp.MustCompile(` 17µs  ╎ +\S+\ncount .* ╎ +1\n`).MatchString(out) {
		t.Errorf("\n%s", out)
	}
}

func TestAPlainLimitIsDrawnOnTheFigureThatItJudges(t *testing.T) {
	for figure, onWake := range map[string]int{"": 0, "wake": 1} {
		r := synthetic.Result(1, 1, time.Minute, 5000)
		result.JudgeBy(r, "another tool", figure)
		r.Judge(testenv.Must(jitter.ParseLimit("max=17us")))
		got := limitsOn(r, "wake")
		if len(got) != onWake {
			t.Errorf("judged by %q, it has the limits %v on wake", figure, got)
		}
	}
}

func TestAHistogramOfAllThreadsOmitsALimitForOne(t *testing.T) {
	for threads, want := range map[int]int{1: 1, 2: 0} {
		r := synthetic.Result(1, threads, time.Minute, 5000)
		r.Judge(testenv.Must(jitter.ParseLimit(r.Threads[0].Name + ":max=17us")))
		got := histogramOf(r, "latency", 20).limits
		if len(got) != want {
			t.Errorf("with %d threads it marks %v", threads, got)
		}
	}
}
